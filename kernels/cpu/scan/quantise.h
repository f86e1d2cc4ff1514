// The quantisers, for rows and queries alike.
#pragma once

#include <cstddef>
#include <cstdint>

namespace akin::kernels::cpu {

struct Quantised {
  float scale = 0;
  float code_norm = 0;  ///< |scale * codes|, correctly rounded
  float error = 0;      ///< at least |x - centre - scale * codes| in exact arithmetic
  int32_t code_sum = 0;
};

/// Writes `dims` codes from -127 to 127. An offset too large to be covered gets zero codes and an
/// infinite error.
Quantised quantise(const float* x, const float* centre, size_t dims, int8_t* codes);

/// Writes `dims` 4-bit codes in half as many bytes, in the order of kernels/codes.h. The offset is
/// no longer than about kMaxCoveredNorm, and its values should be about normally distributed.
Quantised quantise_to_nibbles(const float* x, const float* centre, size_t dims, int8_t* bytes);

}  // namespace akin::kernels::cpu
