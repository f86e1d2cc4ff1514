// A segment of vectors. Its prefix holds a centre, and its blocks are those of kernels/codes.h.
#pragma once

#include "kernels/codes.h"
#include "src/core/segment.h"

namespace akin {

struct Centre {
  SegmentId id = {};
  std::vector<float> values;
};

inline size_t vector_prefix_bytes(uint32_t dims) {
  return padded_prefix(dims * sizeof(float));
}

inline size_t vector_block_bytes(uint32_t dims, uint32_t rows) {
  return kernels::blocks_for(rows) * kernels::block_bytes(dims);
}

inline Floats centre_of(const PlacedSegment& segment) {
  return segment.after_header<float>(segment.header().shape);
}

/// Puts a row in its block. `codes` are padded.
void store_row(std::byte* blocks, size_t row, const kernels::RowTerms& terms,
               std::span<const int8_t> codes);

/// Replaces `bytes` by the segment of `rows`, which lie one after another.
void encode_vectors(Floats rows, const Centre& centre, std::vector<std::byte>& bytes);

}  // namespace akin
