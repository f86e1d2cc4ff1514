// Quantised rows taken out of their segments, to be arranged anew. Their codes never change, so
// arranging them again and again loses nothing.
#pragma once

#include "src/core/dense/vector_segment.h"
#include "src/core/ivf/coded_points.h"
#include "src/core/random.h"

namespace akin {

struct EncodedRow {
  uint64_t label;
  kernels::RowTerms terms;
};

/// Copies a row out. `point` has room for kernels::point_bytes, and gets the codes as a point with
/// no error.
EncodedRow copy_encoded_row(const PlacedSegment& segment, uint32_t slot, uint64_t label,
                            std::byte* point);

inline constexpr uint64_t kHeldOutPeriod = 16;

/// Whether the row is among the one in 16 that take no part in shaping cells, so that calibration
/// can use them as queries that the index has not seen.
inline bool is_held_out(uint64_t label) {
  return mix_bits(label + 1) % kHeldOutPeriod == 0;
}

/// Rows around one centre. There is at least one.
struct EncodedRows {
  Centre centre;
  std::span<const EncodedRow> rows;
  const std::byte* points;

  uint32_t dims() const { return centre.values.size(); }
  CodedPoints coded() const { return {dims(), points}; }
  std::span<const int8_t> codes(size_t row) const { return coded().codes(row); }

  /// Writes the vector that the codes stand for, and returns how far the row may be from it.
  float decode(size_t row, float* vector) const;
};

}  // namespace akin
