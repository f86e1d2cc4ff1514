#include "src/core/ivf/threshold_fit.h"

#include <algorithm>

namespace akin {
namespace {

using Replay = ThresholdFit::Replay;

/// The measured share of misses must lie this many standard errors under a part of the allowed one.
/// The rest is for queries of other kinds, and for the chance in a user's own sample of them.
constexpr double kMargin = 2.5;
constexpr double kPartOfAllowed = 0.8;
/// On text, queries on topics that the rows lack miss nearly twice as much as rows do. The margin
/// of standard errors covers the rest of that.
constexpr double kPartForRows = 0.7;
/// A replay grows by a cell, or by this share of its cells, which is less than a search overshoots.
constexpr size_t kStepShare = 12;
/// The range in which a threshold is sought. In the unit tests they lie between 0.5 and 8.
constexpr float kLeastConfidence = 1e-3F;
constexpr float kMostConfidence = 1e3F;
constexpr float kPrecision = 1.01F;

Replay replay(CellRanker& ranker, std::span<const Neighbour> neighbours, uint32_t depth) {
  Replay stops;
  for (size_t cells = 1; stops.empty() || stops.back().confidence < INFINITY;
       cells += 1 + cells / kStepShare) {
    while (!ranker.nearest(cells - 1)) --cells;
    const uint64_t rows = ranker.nearest(cells - 1)->rows_sum;
    const auto is_read = [cells](const Neighbour& row) { return row.rank < cells; };
    Evidence evidence(depth);
    uint64_t reached_sum = (rows + 1) / 2;
    uint64_t known = 1;
    for (auto row = neighbours.begin(); row != neighbours.end() && !evidence.is_full(); ++row) {
      if (!is_read(*row)) continue;
      evidence.add(row->bound, ranker.nearest(row->rank)->rows_sum);
      reached_sum += ranker.nearest(row->rank)->rows_sum;
      ++known;
    }
    // A real search has farther rows in place of the rest. They too lean to the first cells, and if
    // the replay took them for later than they are, it would miss the searches that stop too soon.
    while (rows >= evidence.capacity() && !evidence.is_full())
      evidence.add(neighbours.back().bound, reached_sum / known);
    const auto confidence = static_cast<float>(evidence.confidence(ranker, cells));
    const uint32_t missed = depth - std::ranges::count_if(neighbours.first(depth), is_read);
    stops.push_back({std::max(confidence, stops.empty() ? 0 : stops.back().confidence),
                     static_cast<float>(rows), missed});
    if (stops.back().confidence > kMostConfidence) stops.back().confidence = INFINITY;
  }
  stops.shrink_to_fit();
  return stops;
}

const ThresholdFit::Stop& stop_at(const Replay& stops, float threshold) {
  return *std::ranges::lower_bound(stops, threshold, {}, &ThresholdFit::Stop::confidence);
}

bool reaches(QuerySort sort, std::span<const Replay> replays, double depth, float threshold,
             double allowed) {
  double sum = 0;
  double squares = 0;
  for (const Replay& stops : replays) {
    const double share = stop_at(stops, threshold).missed / depth;
    sum += share;
    squares += share * share;
  }
  // One more miss is supposed of the rows, so that seeing none proves no more than it should.
  const auto count = static_cast<double>(replays.size());
  const double one = sort == QuerySort::kRow ? 1 / depth : 0;
  const double spread = std::sqrt(std::max(0.0, squares - sum * sum / count) + one * one);
  return (sum + one + kMargin * spread) / count <=
         (sort == QuerySort::kRow ? kPartForRows : kPartOfAllowed) * allowed;
}

}  // namespace

void ThresholdFit::add(CellRanker& ranker, std::span<const Neighbour> neighbours, size_t copies,
                       uint32_t deepest, QuerySort sort) {
  for (size_t i = 0; i < std::size(Calibration::kDepths); ++i) {
    const auto depth = static_cast<uint32_t>(Calibration::kDepths[i]);
    if (depth > std::min<size_t>(deepest, neighbours.size() - copies)) return;
    const Replay& stops = by_depth_[i].for_recall[sort].emplace_back(
        replay(ranker, neighbours.subspan(copies), depth));
    if (sort == QuerySort::kRow)
      by_depth_[i].for_cost.push_back(copies == 0 ? stops : replay(ranker, neighbours, depth));
  }
}

void ThresholdFit::fill(ExecutionContext& work, Metric metric, Calibration& calibration) const {
  for (size_t i = 0; i < std::size(Calibration::kDepths); ++i) {
    work.pause();
    const std::span rows = by_depth_[i].for_cost;
    for (size_t j = 0; j < std::size(Calibration::kMisses); ++j) {
      const auto suffices = [&](float threshold) {
        return std::ranges::all_of(by_depth_[i].for_recall, [&](const auto& sort) {
          return reaches(sort.first, sort.second, Calibration::kDepths[i], threshold,
                         Calibration::kMisses[j]);
        });
      };
      Calibration::Setting& setting = calibration.settings[static_cast<size_t>(metric)][i][j];
      setting = {INFINITY, calibration.rows};
      if (rows.empty() || !suffices(kMostConfidence)) continue;
      setting = {kMostConfidence, 0};
      for (float low = kLeastConfidence; setting.confidence > kPrecision * low;) {
        const float middle = std::sqrt(low * setting.confidence);
        (suffices(middle) ? setting.confidence : low) = middle;
      }
      for (const Replay& stops : rows)
        setting.rows += stop_at(stops, setting.confidence).rows / static_cast<float>(rows.size());
    }
  }
}

}  // namespace akin
