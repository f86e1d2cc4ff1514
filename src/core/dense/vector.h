// Vectors of finite float32 values: their limits, their text form and their exact distances.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/bound.h"

namespace akin {

inline constexpr size_t kMaxDims = 16000;

using kernels::Metric;
using Floats = std::span<const float>;

// Each of these throws an Error that names the cause.
void check_dims(size_t dims);
void check_same_dims(size_t a, size_t b);
void check_finite(Floats values);

bool all_finite(Floats values);

/// Exact for every finite float16: its bits, moved into place, need only the exponent rebased.
inline float widen_half(uint16_t half) {
  return std::bit_cast<float>((half & 0x8000U) << 16 | (half & 0x7FFFU) << 13) * 0x1p112F;
}

/// The nearest float16, to a value within its range.
uint16_t narrow_to_half(float value);

/// Rounds a well-formed decimal number. One too small becomes zero; one too large throws.
float parse_element(const char* digits);

/// Reads "[1,2,3]" into `values`, which has room for kMaxDims, and returns the dimensions.
size_t parse_vector(std::string_view text, float* values);

// These are summed in float64, and throw if the dimensions differ.
double l2_distance(Floats a, Floats b);
double l1_distance(Floats a, Floats b);
double inner_product(Floats a, Floats b);
double cosine_similarity(Floats a, Floats b);        ///< NaN with a zero vector
double distance(Metric metric, Floats a, Floats b);  ///< what the metric's operator gives

double l2_norm(Floats a);

}  // namespace akin
