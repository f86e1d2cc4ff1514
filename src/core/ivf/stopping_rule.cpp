#include "src/core/ivf/stopping_rule.h"

#include <algorithm>

namespace akin {
namespace {

/// About how far the codes' errors lower a cosine's bound, and so the square of its distance.
constexpr double kCosineError = 0.01;

/// Moving a row by a cell's radius changes its product with a vector by up to that vector's length
/// times the radius. The margin is the gap between two centroids in such units.
double margin(const CellRanker& ranker, const RankedCell& first, const RankedCell& next,
              size_t cells, float last_wanted) {
  const double gap = double{next.bound} - first.bound;
  const double radius = next.radius_sum / static_cast<double>(cells + 1);
  const double distance = ranker.distance_at(last_wanted);
  if (ranker.is_euclidean()) {
    // Near candidates do not make far cells any tighter, as where new rows have no cells of their
    // own.
    return gap * (next.bound + first.bound) /
           (2 * std::max<double>(distance, first.bound) * radius);
  }
  // A cell's radius says little of the angles in it, so the cosine goes by the rows' own.
  if (traits_of(ranker.query().options().metric).needs_norms)
    return gap / (std::pow(std::max(distance, ranker.distance_at(first.bound)), 2) + kCosineError);
  return gap / (ranker.query().norm() * radius);
}

}  // namespace

void Evidence::add(float bound, uint64_t reached_at) {
  if (++count_ == depth_) last_wanted_ = bound;
  in_cells_ += reached_at > 0 ? 1 : 0;
  reached_sum_ += reached_at;
}

double Evidence::confidence(CellRanker& ranker, size_t cells) const {
  const std::optional<RankedCell> next = ranker.nearest(cells);
  if (!next) return INFINITY;
  if (!is_full()) return 0;
  const auto rows = static_cast<double>(ranker.rows_in(cells));
  const double lateness = in_cells_ == 0 ? 1 : static_cast<double>(reached_sum_) / in_cells_ / rows;
  const double value = margin(ranker, *ranker.nearest(0), *next, cells, last_wanted_) / lateness;
  return value > 0 ? value : 0;  // which a NaN is not
}

}  // namespace akin
