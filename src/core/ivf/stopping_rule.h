// When an approximate search has read enough cells, judged by its own results. This is adaptive
// early termination, with two signs that need no model of the rows:
//
//   the margin    how much farther the next cell's centroid is than the first's, against the spread
//                 that a row's distance has within a cell
//   the lateness  how far through the rows read so far its best candidates turned up, on average
//
// A search stops once its confidence, the margin over the lateness, reaches a calibrated threshold.
// Either sign alone needs thresholds that differ severalfold between easy queries and hard ones.
#pragma once

#include "src/core/ivf/cell_ranker.h"

namespace akin {

/// What the candidates that a search has found so far say.
class Evidence {
 public:
  /// For the recall among the nearest `depth`.
  explicit Evidence(uint32_t depth) : depth_(depth) {}

  /// How many candidates it weighs. Fewer would make the lateness of a short search too noisy.
  uint32_t capacity() const { return depth_ + 38; }
  bool is_full() const { return count_ == capacity(); }

  /// Nearest first. `reached_at` is the rows of the cells up to its own, or zero if it is in none.
  void add(float bound, uint64_t reached_at);

  /// Once so many of the nearest cells have been read, of which there is at least one. It is
  /// infinite if no others are left.
  double confidence(CellRanker& ranker, size_t cells) const;

 private:
  uint32_t depth_;
  uint32_t count_ = 0;
  float last_wanted_ = INFINITY;  // the bound at the depth
  uint32_t in_cells_ = 0;
  uint64_t reached_sum_ = 0;
};

}  // namespace akin
