#include "src/core/ivf/calibration.h"

#include <algorithm>

namespace akin {
namespace {

/// Past this share of what an exact search reads, that does as well.
constexpr double kMost = 0.8;

/// The two steps around a value, on a logarithmic scale, and the weight of the second.
std::pair<size_t, double> place_among(std::span<const float> steps, double value) {
  const bool rising = steps.front() < steps.back();
  size_t i = 0;
  while (i + 2 < steps.size() && (rising ? steps[i + 1] < value : steps[i + 1] > value)) ++i;
  return {i, std::clamp(std::log(value / steps[i]) / std::log(double{steps[i + 1]} / steps[i]), 0.0,
                        1.0)};
}

}  // namespace

uint32_t Calibration::budget_for(Metric metric, double depth, double recall,
                                 uint64_t base_rows) const {
  if (dims == 0 || 1 - recall < 0.999 * std::ranges::min(kMisses)) return 0;
  const auto [row, down] = place_among(kDepths, depth);
  const auto [column, across] = place_among(kMisses, 1 - recall);
  const auto& table = budgets[static_cast<size_t>(metric)];
  // Between misses a straight line errs on the safe side, since budgets grow ever faster.
  const auto at = [&, column = column, across = across](size_t i) {
    return std::lerp(table[i][column], table[i][column + 1], across);
  };
  const double deeper = std::max(1.0, depth / std::ranges::max(kDepths));
  const double budget = std::max(std::lerp(at(row), at(row + 1), down) * deeper, depth);
  const double growth = std::max(1.0, static_cast<double>(base_rows) / rows);
  return budget < rows * kMost * (prunes_under(metric) ? pruned_share : 1)
             ? static_cast<uint32_t>(budget * growth) + 1
             : 0;
}

}  // namespace akin
