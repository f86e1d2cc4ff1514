#include "src/core/ivf/calibration.h"

#include <algorithm>

namespace akin {
namespace {

/// Past this share of what an exact search reads, that does as well.
constexpr double kMost = 0.8;
/// A weight that comes only of rounding.
constexpr double kSlight = 1e-4;

/// The two steps around a value, on a logarithmic scale, and the weight of the second.
std::pair<size_t, double> place_among(std::span<const float> steps, double value) {
  const bool rising = steps.front() < steps.back();
  size_t i = 0;
  while (i + 2 < steps.size() && (rising ? steps[i + 1] < value : steps[i + 1] > value)) ++i;
  return {i, std::clamp(std::log(value / steps[i]) / std::log(double{steps[i + 1]} / steps[i]), 0.0,
                        1.0)};
}

}  // namespace

Effort Calibration::effort_for(const InvertedFile& file, Metric metric, double depth,
                               double recall) const {
  if (dims == 0 || (metric != Metric::kL2 && !fits(file)) ||
      1 - recall < 0.999 * std::ranges::min(kMisses))
    return {};
  const auto [row, down] = place_among(kDepths, depth);
  const auto [column, across] = place_among(kMisses, 1 - recall);
  const auto& table = settings[static_cast<size_t>(metric)];
  // A straight line errs on the safe side, since the settings grow ever faster.
  const auto between = [](double a, double b, double weight) {
    return weight < kSlight ? a : weight > 1 - kSlight ? b : a * (1 - weight) + b * weight;
  };
  const auto interpolated = [&](float Setting::* field) {
    const auto at = [&](size_t i) {
      return between(table[i][column].*field, table[i][column + 1].*field, across);
    };
    return between(at(row), at(row + 1), down);
  };
  const double confidence = interpolated(&Setting::confidence);
  const double deeper = std::max(1.0, depth / std::ranges::max(kDepths));
  const double typical = std::max(interpolated(&Setting::rows) * deeper, depth);
  if (confidence == INFINITY || typical >= rows * kMost * (prunes_under(metric) ? pruned_share : 1))
    return {};
  return {static_cast<float>(confidence),
          static_cast<uint32_t>(std::max<double>(depth, kDepths[0])),
          static_cast<uint32_t>(typical) + 1, static_cast<float>(1 - recall)};
}

}  // namespace akin
