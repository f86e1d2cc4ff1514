// Trains many centroids at a cost for each that hardly depends on how many there are. A sample is
// divided top-down by small k-means, and each branch gets centroids in proportion to its rows. A
// few steps of Lloyd's iteration over all of them then mend the borders between the branches.
#pragma once

#include "src/core/ivf/coded_points.h"

namespace akin {

/// The size of the sample. FAISS asks for at least 39.
inline constexpr size_t kRowsPerCentroid = 64;
/// They fill one block of the kernel.
inline constexpr size_t kMostBranches = kernels::kBlockRows;
/// The steps over all the centroids.
inline constexpr uint32_t kPolishIterations = 2;

/// About `count` centroids for the picks: at least one, and at most one for each.
Centroids train_centroids(ExecutionContext& work, CodedPoints points, Picks picks, size_t count);

/// The top-down part alone. Appends up to `count` centroids, and at least one unless that is zero.
void add_hierarchy(ExecutionContext& work, CodedPoints points, Picks picks, size_t count,
                   Centroids& leaves);

/// Whether a branch kept nearly all the rows, as with identical ones. They must not be tried for
/// ever.
inline bool is_undivided(uint64_t branch_rows, uint64_t rows) {
  return 10 * branch_rows > 9 * rows;
}

/// Shares centroids among branches by their rows, so that the shares add up.
class Shares {
 public:
  Shares(uint64_t centroids, uint64_t rows) : centroids_(centroids), rows_(rows) {}

  size_t next(uint64_t branch_rows) {
    const uint64_t given = seen_ * centroids_ / rows_;
    seen_ += branch_rows;
    return seen_ * centroids_ / rows_ - given;
  }

 private:
  uint64_t centroids_;
  uint64_t rows_;
  uint64_t seen_ = 0;
};

}  // namespace akin
