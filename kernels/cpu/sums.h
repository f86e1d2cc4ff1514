// Sums over pairs of float32 vectors.
//
// Element i goes to partial sum i % 16, and the partial sums are folded in halves. No operation is
// fused, so the result is the same, bit for bit, on every CPU.
#pragma once

#include "kernels/distances.h"

namespace akin::kernels::cpu {

struct Products {
  double ab;
  double aa;
  double bb;
};

struct Sums {
  double (*dot)(const float* a, const float* b, size_t dims);
  double (*squared_difference)(const float* a, const float* b, size_t dims);
  double (*absolute_difference)(const float* a, const float* b, size_t dims);
  Products (*products)(const float* a, const float* b, size_t dims);

  auto of(Summand summand) const {
    switch (summand) {
      case Summand::kSquaredGap:
        return squared_difference;
      case Summand::kProduct:
        return dot;
      case Summand::kGap:
        break;
    }
    return absolute_difference;
  }
};

/// For results.
const Sums& float64_sums();
/// For bounds: faster, but they round more, and can overflow and underflow.
const Sums& float32_sums();

}  // namespace akin::kernels::cpu
