// The coarse quantiser of an inverted file (IVF): it divides rows into cells by Lloyd's k-means on
// the codes themselves. A row's cell need not be exactly the nearest, so nothing is rechecked; and
// seeds are drawn evenly, which makes cells of similar sizes.
#pragma once

#include "src/core/execution_context.h"
#include "src/core/ivf/encoded_rows.h"

namespace akin {

struct Partition {
  std::vector<float> centroids;  ///< neighbouring cells tend to follow each other
  std::vector<uint32_t> rows;    ///< cell by cell
  std::vector<size_t> ends;      ///< of each cell, among the rows; none is empty
};

/// `rows` are in random order. The last `held_out` of them take no part in shaping the cells.
Partition partition(ExecutionContext& work, const EncodedRows& input, std::vector<uint32_t> rows,
                    size_t cells, size_t held_out);

}  // namespace akin
