// Plain loops, which the compiler vectorises for each instruction set.

#include "kernels/cpu/elements.h"

#include <algorithm>
#include <bit>

#include "kernels/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/elements.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {

constexpr int32_t kMagnitudeBits = INT32_MAX;

void Scale(const float* from, size_t dims, double factor, float* to) {
#pragma GCC ivdep
  for (size_t i = 0; i < dims; ++i) to[i] = static_cast<float>(from[i] * factor);
}

void AddCodes(const float* from, const int8_t* codes, float scale, size_t dims, float* to) {
#pragma GCC ivdep
  for (size_t i = 0; i < dims; ++i) to[i] = from[i] + scale * static_cast<float>(codes[i]);
}

float LargestMagnitude(const float* values, size_t dims) {
  int32_t largest = 0;
  for (size_t i = 0; i < dims; ++i) {
    largest = std::max(largest, std::bit_cast<int32_t>(values[i]) & kMagnitudeBits);
  }
  return std::bit_cast<float>(largest);
}

bool CountUnits(const float* values, size_t dims, double unit, int sign, int64_t* counts,
                float* rest) {
  // Added to this, a value is rounded to whole units, which are then the low bits of the sum.
  const double shifter = 0x1.8p52 * unit;
  const int64_t flip = sign < 0 ? -1 : 0;
  int32_t left = 0;
#pragma GCC ivdep
  for (size_t i = 0; i < dims; ++i) {
    const double shifted = values[i] + shifter;
    counts[i] +=
        ((std::bit_cast<int64_t>(shifted) - std::bit_cast<int64_t>(shifter)) ^ flip) - flip;
    const auto remainder = static_cast<float>(values[i] - (shifted - shifter));
    rest[i] = remainder;
    left |= std::bit_cast<int32_t>(remainder);
  }
  return (left & kMagnitudeBits) != 0;
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

void scale(const float* from, size_t dims, double factor, float* to) {
  AKIN_DISPATCH(Scale)(from, dims, factor, to);
}

void add_codes(const float* from, const int8_t* codes, float scale, size_t dims, float* to) {
  AKIN_DISPATCH(AddCodes)(from, codes, scale, dims, to);
}

float largest_magnitude(const float* values, size_t dims) {
  return AKIN_DISPATCH(LargestMagnitude)(values, dims);
}

bool count_units(const float* values, size_t dims, double unit, int sign, int64_t* counts,
                 float* rest) {
  return AKIN_DISPATCH(CountUnits)(values, dims, unit, sign, counts, rest);
}

}  // namespace akin::kernels::cpu
#endif
