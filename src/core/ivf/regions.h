// Gathers neighbouring cells into regions, by k-means on their centroids with a limit on what each
// cluster may hold.
#pragma once

#include "src/core/ivf/coded_points.h"

namespace akin {

inline constexpr uint32_t kMaxRegionCells = kernels::kBlockRows;

/// The order in which cells are stored.
struct RegionPlan {
  /// Positions among the centroids. The pieces of a cell that was cut follow each other.
  std::vector<uint32_t> cells;
  std::vector<size_t> ends;         ///< of each of those, counted in rows
  std::vector<size_t> region_ends;  ///< counted in cells

  /// The rows before a cell.
  size_t start(size_t cell) const { return cell == 0 ? 0 : ends[cell - 1]; }
};

/// `rows` has the size of each cell, and those with none are left out. A region gets at most
/// kMaxRegionCells cells and `region_rows` rows, and on average three quarters of either, unless
/// one holds everything. A cell that exceeds a region is cut.
RegionPlan plan_regions(ExecutionContext& work, const Centroids& centroids,
                        std::span<const uint64_t> rows, uint32_t region_rows);

struct CentroidGroups {
  Centroids means;
  Members members;  ///< a few groups may have none
};

/// Groups of at most kMaxRegionCells neighbours.
CentroidGroups group_centroids(ExecutionContext& work, const Centroids& centroids);

}  // namespace akin
