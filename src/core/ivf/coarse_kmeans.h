// The coarse quantiser of an inverted file (IVF): it divides rows into cells by hierarchical
// k-means on the codes themselves, and the cells into regions. A row's cell need not be exactly the
// nearest, so nothing is rechecked; and seeds are drawn evenly, which makes cells of similar sizes.
//
// The same input gives the same result, whatever the number of threads.
#pragma once

#include <algorithm>

#include "src/core/execution_context.h"
#include "src/core/ivf/encoded_rows.h"
#include "src/core/ivf/regions.h"

namespace akin {

struct CellSizes {
  uint32_t cell_rows;    ///< the mean rows of a cell
  uint32_t region_rows;  ///< the most rows of a region

  uint64_t cells_for(uint64_t rows) const {
    return std::max<uint64_t>(1, (rows + cell_rows / 2) / cell_rows);
  }
};

/// The cells of one region, which make one segment.
struct Region {
  Floats centroids;
  Picks rows;                  ///< cell by cell
  std::vector<uint32_t> ends;  ///< of each cell, among those rows
};

struct Partition {
  std::vector<float> centroids = {};     ///< within a region, neighbouring cells follow each other
  std::vector<uint32_t> rows = {};       ///< cell by cell
  std::vector<size_t> ends = {};         ///< of each cell, among the rows; none is empty
  std::vector<size_t> region_ends = {};  ///< counted in cells; see plan_regions for their sizes

  void add_cell(const Centre& centre, const Centroids& all, uint32_t centroid, Picks members);
  /// It refers to this partition.
  Region region(size_t number) const;
};

/// There is at least one row, and all fit in a cell. Their order does not matter. Those that are
/// held out take no part in shaping the cells, unless there are no others.
Partition partition(ExecutionContext& work, const EncodedRows& input, std::vector<uint32_t> rows,
                    CellSizes sizes);

/// The same for centroids that have been trained. The rows are in order.
Partition partition(ExecutionContext& work, const EncodedRows& input, std::vector<uint32_t> rows,
                    const Centroids& centroids, uint32_t region_rows);

/// Those of the rows that are not held out, or all if there are no others.
std::vector<uint32_t> shaping_rows(const EncodedRows& input, Picks rows);

}  // namespace akin
