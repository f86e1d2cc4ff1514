// Divides any number of rows into cells and regions within a memory budget. Rows that fit go to
// partition(). Others are only ever read in order, in these passes:
//
// 1. A sample is divided top-down until each branch fits, and the branches' centroids are trained.
// 2. Lloyd's iteration over the whole sample lets rows cross between the branches.
// 3. Every row is assigned to a cell, and the regions are planned from the cells' sizes.
// 4. A distribution sort deals the rows into batches of regions, each of which fits.
//
// If even the centroids would not fit, the rows themselves are first divided top-down, into parts
// of millions that share no cell.
#pragma once

#include "src/core/ivf/coarse_kmeans.h"
#include "src/core/ivf/row_file.h"

namespace akin {

/// Takes some whole regions, and their rows.
using VisitRegions = std::function<void(const EncodedRows&, const Partition&)>;

/// All the rows fit in a cell. A quarter of the budget is left to `visit`, and one that is too
/// small for a few regions is exceeded. The result does not depend on the number of threads.
void partition_externally(ExecutionContext& work, RowFile rows, CellSizes sizes,
                          size_t budget_bytes, const VisitRegions& visit);

}  // namespace akin
