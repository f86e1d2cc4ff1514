// Sums over pairs of float32 vectors, in float64.
//
// Element i goes to partial sum i % 16, and the partial sums are folded in halves. No operation is
// fused, so the result is the same, bit for bit, on every CPU.
#pragma once

#include <cstddef>

namespace akin::kernels::cpu {

inline constexpr size_t kPartialSums = 16;

struct Products {
  double ab;
  double aa;
  double bb;
};

double dot(const float* a, const float* b, size_t dims);
double squared_difference(const float* a, const float* b, size_t dims);
double absolute_difference(const float* a, const float* b, size_t dims);
Products products(const float* a, const float* b, size_t dims);

}  // namespace akin::kernels::cpu
