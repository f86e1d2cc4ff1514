// Finds the true neighbours of some rows as an index's segments go by, and then how far among the
// cells a search must go to meet them. The rows took no part in shaping the cells.
#pragma once

#include "kernels/selector.h"
#include "src/core/execution_context.h"
#include "src/core/ivf/calibration.h"
#include "src/core/search.h"
#include "src/core/segment/packer.h"

namespace akin {

class Calibrator {
 public:
  struct HeldOut {
    uint64_t label;
    std::vector<float> vector;
  };

  /// With norms that are alike, one metric stands for all.
  Calibrator(ExecutionContext& work, const std::vector<HeldOut>& rows, bool norms_are_alike);

  /// A segment with cells.
  void add(const PackedSegment& segment);
  Calibration finish();

 private:
  struct Trial {
    uint64_t label;
    Search search;
    kernels::Selector<Candidate> nearest;
  };

  void calibrate(std::span<Trial> trials, Calibration& calibration);

  ExecutionContext& work_;
  bool norms_are_alike_;
  size_t queries_;
  std::vector<Trial> trials_;                     // metric by metric
  std::vector<std::vector<std::byte>> prefixes_;  // as far as their cells
};

}  // namespace akin
