// Exact distances between all pairs of two sets of vectors.
//
// Every device sums in float64, in the order of cpu/sums.h, so each cell is what the SQL operator
// gives, rounded to float32.
#pragma once

#include <span>

#include "kernels/metric.h"

namespace akin::kernels {

inline constexpr uint32_t kPartialSums = 16;

struct DistanceJob {
  Metric metric = Metric::kL2;
  uint32_t dims = 0;
  std::span<const float> a;  ///< at least one vector
  std::span<const float> b;
  float* cells = nullptr;  ///< out: a row for each vector of `a`
  size_t stride = 0;       ///< between the rows

  uint32_t rows() const { return a.size() / dims; }
  uint32_t columns() const { return b.size() / dims; }
};

template <Summand kSummand>
AKIN_PORTABLE double distance_term(double a, double b) {
  if constexpr (kSummand == Summand::kSquaredGap) return (a - b) * (a - b);
  return kSummand == Summand::kGap ? fabs(a - b) : a * b;
}

/// Adds up the partial sums in halves.
AKIN_PORTABLE double fold(const double (&sums)[kPartialSums]) {
  const auto quarter = [&sums](uint32_t i) {
    return (sums[i] + sums[i + 8]) + (sums[i + 4] + sums[i + 12]);
  };
  return (quarter(0) + quarter(2)) + (quarter(1) + quarter(3));
}

template <Metric kMetric>
AKIN_PORTABLE float distance_cell(double sum, double aa, double bb) {
  return static_cast<float>(distance_from(kMetric, sum, aa, bb));
}

/// What takes a vector of this squared norm to unit length. The zero vector stays as it is.
AKIN_PORTABLE double unit_factor(double square) {
  return square > 0 ? 1 / sqrt(square) : 1;
}

}  // namespace akin::kernels
