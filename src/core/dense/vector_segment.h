// A segment of vectors. Its prefix holds a centre, and its blocks are those of kernels/codes.h.
//
// A segment may have cells: runs of rows that lie near one another. The prefix then holds where
// each ends, its radius, and blocks of the centroids. With axes, it also holds a Projection, and
// blocks of the rows' coarse forms follow the others.
#pragma once

#include "kernels/codes.h"
#include "src/core/ivf/projection.h"
#include "src/core/segment/segment.h"

namespace akin {

struct Centre {
  SegmentId id = {};
  std::vector<float> values;
};

inline size_t vector_block_bytes(uint32_t dims, uint32_t rows) {
  return kernels::blocks_for(rows) * kernels::block_bytes(dims);
}

/// Where each part starts.
struct VectorLayout {
  explicit VectorLayout(const SegmentHeader& header)
      : ends(padded_prefix(header.shape.dims * sizeof(float))),
        radii(ends + header.cells * sizeof(uint32_t)),
        centroids(padded(radii + header.cells * sizeof(float))),
        projection(centroids + vector_block_bytes(header.shape.dims, header.cells)),
        blocks(padded(projection +
                      Projection::values_for(header.shape.dims, header.axes) * sizeof(float))),
        coarse_blocks(blocks + vector_block_bytes(header.shape.dims, header.rows)),
        end(coarse_blocks +
            (header.axes == 0 ? 0 : vector_block_bytes(header.axes + 1, header.rows))) {}

  size_t ends;
  size_t radii;
  size_t centroids;
  size_t projection;
  size_t blocks;  ///< and so the length of the prefix
  size_t coarse_blocks;
  size_t end;
};

struct Cells {
  std::span<const uint32_t> ends;
  Floats radii;  ///< no row is farther from its centroid
  const std::byte* centroids;
};

inline Floats centre_of(const PlacedSegment& segment) {
  return segment.after_header<float>(segment.header().shape.dims);
}

Cells cells_of(const PlacedSegment& segment);
Projection projection_of(const PlacedSegment& segment);

/// Puts a row in its block. `codes` are padded.
void store_row(std::byte* blocks, size_t row, const kernels::RowTerms& terms,
               std::span<const int8_t> codes);

/// Quantises a vector and stores it, for a row that is up to `error` from it.
void encode_row(Floats vector, Floats centre, std::byte* blocks, size_t row,
                std::vector<int8_t>& buffer, float error = 0);

/// Replaces `bytes` by a segment that is all zeros after its header and its centre.
VectorLayout start_vector_segment(const SegmentHeader& header, Floats centre,
                                  std::vector<std::byte>& bytes);

/// Replaces `bytes` by the segment of `rows`, which lie one after another. It has no cells.
void encode_vectors(Floats rows, const Centre& centre, std::vector<std::byte>& bytes);

}  // namespace akin
