// Finds the confidence at which searches may stop (stopping_rule.h), by replaying queries whose
// true neighbours are known. Each sort of query must reach the recall by itself.
#pragma once

#include <map>

#include "src/core/execution_context.h"
#include "src/core/ivf/calibration.h"
#include "src/core/ivf/stopping_rule.h"

namespace akin {

struct Neighbour {
  float bound;
  uint32_t rank;  ///< of its cell
};

enum class QuerySort {
  kRow,
  kMean,     ///< of several rows, as in recommendations; it lies between their clusters
  kMixture,  ///< with each value from another row; it is on no topic that they have
  /// A row, less much of what it shares with its cell. Like a short question, it matches on
  /// details, which rows on many topics have.
  kDetail,
};

class ThresholdFit {
 public:
  /// The ranker is aimed at the query, whose neighbours come nearest first. It is replayed at each
  /// of the calibration's depths up to `deepest`. The first so many are near-copies of it, which
  /// count for the rows that it reads but not for its recall.
  void add(CellRanker& ranker, std::span<const Neighbour> neighbours, size_t copies,
           uint32_t deepest, QuerySort sort);

  void fill(ExecutionContext& work, Metric metric, Calibration& calibration) const;

  /// Where a search might stop.
  struct Stop {
    float confidence;  ///< the greatest so far
    float rows;
    uint32_t missed;
  };
  /// It ends with an infinite confidence.
  using Replay = std::vector<Stop>;

 private:
  struct AtDepth {
    std::map<QuerySort, std::vector<Replay>> for_recall;
    std::vector<Replay> for_cost;  ///< of the rows
  };
  std::array<AtDepth, std::size(Calibration::kDepths)> by_depth_;
};

}  // namespace akin
