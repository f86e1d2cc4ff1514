// The metrics. Each is a function of one sum over the dimensions of two vectors, and perhaps of
// their norms, so the kernels know only the sums. No switch over a metric has a default: the
// compiler then names every place that a new one must reach.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "kernels/codes.h"

namespace akin::kernels {

/// Smaller is nearer under each: the distance, the negated product, the negated similarity and the
/// taxicab distance.
enum class Metric : uint32_t { kL2, kDot, kCosine, kL1 };

inline constexpr Metric kAllMetrics[] = {Metric::kL2, Metric::kDot, Metric::kCosine, Metric::kL1};
/// Those that kernels/bound.h bounds, and that an index can therefore search by. They come first.
inline constexpr Metric kBoundedMetrics[] = {Metric::kL2, Metric::kDot, Metric::kCosine};

constexpr bool has_bound(Metric metric) {
  return std::ranges::count(kBoundedMetrics, metric) != 0;
}

/// What is summed over the dimensions.
enum class Summand : uint32_t { kSquaredGap, kProduct, kGap };

struct MetricTraits {
  Summand summand = Summand::kProduct;
  bool needs_norms = false;  ///< only with products
};

constexpr MetricTraits traits_of(Metric metric) {
  switch (metric) {
    case Metric::kL2:
      return {Summand::kSquaredGap};
    case Metric::kDot:
      return {Summand::kProduct};
    case Metric::kCosine:
      return {Summand::kProduct, true};
    case Metric::kL1:
      break;
  }
  return {Summand::kGap};
}

/// From the product and the two squared norms. NaN with a zero vector.
AKIN_PORTABLE double cosine_of(double ab, double aa, double bb) {
  const double cosine = aa == 0 || bb == 0 ? NAN : ab / sqrt(aa * bb);
  return cosine > 1 ? 1 : cosine < -1 ? -1 : cosine;
}

/// What the metric's operator gives, from its sum and the two squared norms.
AKIN_PORTABLE double distance_from(Metric metric, double sum, double aa, double bb) {
  switch (metric) {
    case Metric::kL2:
      return sqrt(sum);
    case Metric::kDot:
      return 0 - sum;  // never -0
    case Metric::kCosine:
      return 1 - cosine_of(sum, aa, bb);
    case Metric::kL1:
      break;
  }
  return sum;
}

/// Calls visit(constant) with the metric as a compile-time constant, so that a loop over rows is
/// compiled once for each metric and holds no switch.
template <class Visit>
AKIN_PORTABLE auto with_metric(Metric metric, Visit visit) {
  switch (metric) {
    case Metric::kL2:
      return visit(std::integral_constant<Metric, Metric::kL2>());
    case Metric::kDot:
      return visit(std::integral_constant<Metric, Metric::kDot>());
    case Metric::kCosine:
      return visit(std::integral_constant<Metric, Metric::kCosine>());
    case Metric::kL1:
      break;
  }
  return visit(std::integral_constant<Metric, Metric::kL1>());
}

}  // namespace akin::kernels
