// What an index has measured about its own cells, with some of its rows as queries. It is stored in
// the index, so a change here is a change of the storage format.
#pragma once

#include <iterator>

#include "src/core/dense/vector.h"

namespace akin {

struct Calibration {
  /// How many neighbours are wanted, and the share of them that may be missed.
  static constexpr float kDepths[] = {10, 32, 100, 320, 1000};
  static constexpr float kMisses[] = {0.5F, 0.2F, 0.1F, 0.05F, 0.02F, 0.01F, 0.005F, 0.002F};
  static constexpr size_t kMetrics = std::size(kernels::kBoundedMetrics);

  uint32_t dims = 0;       ///< zero if there is none
  uint32_t prunes = 0;     ///< a bit for each metric under which an exact search can skip most rows
  float rows = 0;          ///< in the bases of the regions
  float pruned_share = 1;  ///< about how much of their codes such a search reads
  /// The rows that the nearest cells must have in their bases.
  float budgets[kMetrics][std::size(kDepths)][std::size(kMisses)] = {};

  bool prunes_under(Metric metric) const {
    return (prunes >> static_cast<uint32_t>(metric) & 1) != 0;
  }

  /// How many rows to scan for this recall among the nearest `depth`. Zero where an exact search is
  /// needed, or would be as fast. If the bases have grown since, a search takes as large a share.
  uint32_t budget_for(Metric metric, double depth, double recall, uint64_t base_rows) const;
};

}  // namespace akin
