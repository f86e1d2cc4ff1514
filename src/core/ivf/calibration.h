// What an index has measured about its own cells, with some of its rows as queries. It is stored in
// the index, so a change here is a change of the storage format.
#pragma once

#include <iterator>

#include "src/core/ivf/inverted_file.h"
#include "src/core/search.h"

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
  uint32_t had_alike_norms = 0;  ///< a flag; the other metrics then had the settings of L2

  struct Setting {
    float confidence = 0;  ///< at which a search may stop (stopping_rule.h); infinite if at none
    float rows = 0;        ///< of the bases, that the index's own rows then read on average
  };
  Setting settings[kMetrics][std::size(kDepths)][std::size(kMisses)] = {};

  /// Whether the file's cells are still ranked as they were.
  bool fits(const InvertedFile& file) const {
    return dims != 0 && (had_alike_norms != 0) == file.has_alike_norms();
  }

  bool prunes_under(Metric metric) const {
    return (prunes >> static_cast<uint32_t>(metric) & 1) != 0;
  }

  /// For this recall among the nearest `depth`. None where an exact search is needed, or would be
  /// as fast.
  Effort effort_for(const InvertedFile& file, Metric metric, double depth, double recall) const;
};

}  // namespace akin
