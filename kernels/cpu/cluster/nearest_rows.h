// The rows of a panel that are nearest to each point, as the codes alone estimate it. Unlike a
// shortlist it proves nothing, which is enough to choose a row's cell.
#pragma once

#include "kernels/key.h"
#include "kernels/points.h"

namespace akin::kernels::cpu {

struct NearestRowsJob {
  uint32_t dims = 0;
  /// Only a row's scale and code_norm are read. The rows that pad the last block have an infinite
  /// code_norm.
  Panel panel;
  const std::byte* points = nullptr;
  std::span<const uint32_t> picks;  ///< the points to compare
  uint32_t count = 1;               ///< how many rows to find for each; at most the panel's
  /// Out: [pick][count], nearest first. The bound is the squared distance, less the square of the
  /// point's norm.
  Key* nearest = nullptr;
};

/// On one thread, with the same result on every CPU. Of rows that tie, the first wins.
void find_nearest_rows(const NearestRowsJob& job);

}  // namespace akin::kernels::cpu
