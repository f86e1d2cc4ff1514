// Element-wise work on one vector, with the same result on every CPU.
#pragma once

#include <cstddef>
#include <cstdint>

namespace akin::kernels::cpu {

/// Multiplies in float64, and rounds to float32. `to` may be `from`.
void scale(const float* from, size_t dims, double factor, float* to);

/// to = from + scale * codes. `to` may be `from`.
void add_codes(const float* from, const int8_t* codes, float scale, size_t dims, float* to);

float largest_magnitude(const float* values, size_t dims);

/// Rounds each value to a multiple of `unit`, a power of two, and adds `sign` times that multiple
/// to `counts`. No value may exceed 2^51 units. Leaves the remainders, which are exact, in `rest`,
/// and returns whether any is not zero. `rest` may be `values`.
bool count_units(const float* values, size_t dims, double unit, int sign, int64_t* counts,
                 float* rest);

}  // namespace akin::kernels::cpu
