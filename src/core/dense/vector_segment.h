// The sections of a segment of vectors. Its rows are int8 codes around one centre
// (kernels/codes.h).
//
// The inverted file (IVF) has two levels: up to 64 neighbouring cells make a region. A segment is
//
//   loose       rows in no cell, which every search scans
//   a base      one region: its centroids, and the rows that it had when they were trained
//   a delta     later rows of any regions, sorted by region and then by cell
//   the axes    no rows, but the Projection that the others' coarse forms come from
//
// In a base or a delta, the rows of one region are a run, and those of one cell a piece.
#pragma once

#include "kernels/codes.h"
#include "src/core/segment/segment.h"

namespace akin {

// In the head.
inline constexpr SectionType kSummarySection{1};         ///< a VectorSummary
inline constexpr SectionType kRunsSection{2};            ///< Runs, by ascending region
inline constexpr SectionType kRegionCentroidSection{3};  ///< of a base: one record
// In the prefix.
inline constexpr SectionType kCentreSection{4};      ///< float32 values
inline constexpr SectionType kPiecesSection{5};      ///< Pieces; a base has one for each cell
inline constexpr SectionType kCentroidsSection{6};   ///< of a base, next to that: a record a cell
inline constexpr SectionType kProjectionSection{7};  ///< the bytes of a Projection
// The blocks.
inline constexpr SectionType kCodesSection{8};        ///< first among them
inline constexpr SectionType kCoarseCodesSection{9};  ///< 4-bit codes of the rows' coarse forms

/// Random. A region that is trained anew gets another, so that its old runs are superseded.
using RegionId = uint64_t;

struct VectorSummary {
  SegmentId centre_id = {};      ///< segments with the same one share a quantised query
  SegmentId projection_id = {};  ///< if there are axes
  uint16_t coarse_dims = 0;
  uint16_t level = 0;    ///< of a delta: how many merges its rows are counted as having had
  uint32_t covered = 0;  ///< the rows that fit in a cell; of the axes, those of their sample
  float least_norm = 0;  ///< among those
  float greatest_norm = 0;
};

struct Run {
  RegionId region;
  uint16_t end_piece;
  uint16_t end_row;
  float radius;  ///< no row is farther from the region's centroid
};

struct Piece {
  uint16_t cell;  ///< within its region
  uint16_t end_row;
  float radius;  ///< no row is farther from the cell's centroid
};

struct Centre {
  SegmentId id = {};
  std::vector<float> values;
};

inline const VectorSummary& summary_of(const SegmentHead& head) {
  return head.array<VectorSummary>(kSummarySection).front();
}

inline size_t vector_block_bytes(uint32_t dims, uint32_t rows) {
  return kernels::blocks_for(rows) * kernels::block_bytes(dims);
}

inline Floats centre_of(const PlacedSegment& segment) {
  return segment.head().array<float>(kCentreSection);
}

/// A vector that lies by itself, as a centroid or a row of the tail does: its RowTerms, and then
/// its padded codes.
struct Record {
  const std::byte* start;
  uint32_t dims;

  static size_t bytes(uint32_t dims) {
    return sizeof(kernels::RowTerms) + kernels::padded_dims(dims);
  }

  const kernels::RowTerms& terms() const {
    return *reinterpret_cast<const kernels::RowTerms*>(start);
  }
  std::span<const int8_t> codes() const {
    return {reinterpret_cast<const int8_t*>(start + sizeof(kernels::RowTerms)),
            kernels::padded_dims(dims)};
  }
};

/// Quantises a vector, for a row that is up to `error` from it.
Record encode_record(Floats vector, Floats centre, std::byte* record, float error = 0);

/// Writes the vector that the codes stand for, and returns how far the row may be from it.
float decode_codes(const kernels::RowTerms& terms, const int8_t* codes, Floats centre,
                   float* vector);

/// Whether bounds cover the row under every metric. Others belong to no cell.
bool fits_in_a_cell(const kernels::RowTerms& terms);

/// Puts a row in its block. `codes` are padded.
void store_row(std::byte* blocks, size_t row, const kernels::RowTerms& terms,
               std::span<const int8_t> codes);

/// Throw for sections that are missing or disagree.
void check_vector_head(const SegmentHead& head);
void check_vector_prefix(const SegmentHead& prefix);

}  // namespace akin
