// The product of a matrix and a vector in 16-bit integers, which is exact, and so the same on every
// CPU. It moves half the bytes that float32 would.
#pragma once

#include <cstddef>
#include <cstdint>

namespace akin::kernels::cpu {

/// The length of the vector and of each row of the matrix, before rounding. No product of two such
/// overflows 32 bits.
inline constexpr double kShortLength = 32000;
/// Rows and vectors are padded with zeros to a multiple of this.
inline constexpr size_t kShortLanes = 32;

/// Rounds (x - origin) * factor, and returns the sum of the squares.
int32_t round_to_shorts(const float* x, const float* origin, size_t dims, float factor,
                        int16_t* to);

/// Writes [vector][row]. The count of rows is a multiple of four.
void multiply_shorts(const int16_t* matrix, size_t rows, size_t padded_dims, const int16_t* vectors,
                     size_t count, int32_t* products);

}  // namespace akin::kernels::cpu
