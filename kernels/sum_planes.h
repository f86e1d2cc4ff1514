// The fixed-point form in which float32 values are summed without rounding.
//
// A sum is kept in planes of 64-bit integers, whose units are 2^32 apart. A value gives each plane,
// from the highest down, the nearest whole number of units to what is left of it, with ties to
// even.
#pragma once

#include "kernels/codes.h"

namespace akin::kernels {

inline constexpr int kSumPlanes = 10;

/// Within the range of normal numbers.
constexpr AKIN_PORTABLE double power_of_two(int exponent) {
  return __builtin_bit_cast(double, static_cast<uint64_t>(exponent + 1023) << 52);
}

/// The unit is 2 to this power. The planes span float32, and two hold the values from 2^-29 to
/// 2^11.
constexpr AKIN_PORTABLE int plane_exponent(int plane) {
  return 32 * plane - 180;
}

}  // namespace akin::kernels
