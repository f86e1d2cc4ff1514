// Builds an inverted file (IVF): it turns the rows of one dimension into segments, in which each
// cell's rows lie together. Too few rows get no cells.
#pragma once

#include "src/core/execution_context.h"
#include "src/core/ivf/coarse_kmeans.h"
#include "src/core/ivf/row_file.h"
#include "src/core/segment/upkeep.h"

namespace akin {

/// Fewer rows or bytes are scanned faster than their cells are ranked.
bool deserves_cells(uint64_t rows, uint32_t dims);

/// For an index of so many rows.
CellSizes cell_sizes_for(uint64_t rows, uint32_t dims);

/// The rows around one centre that wait for a build.
struct StagedRows {
  StagedRows(const Centre& centre, const MakeTempFile& make_file)
      : fitting(centre, make_file), others(centre, make_file) {}

  void add(const EncodedRows& rows);

  RowFile fitting;  ///< those that fit in a cell
  RowFile others;
};

/// Uses up the inputs, which have one dimension. It works on all the context's threads, and within
/// `budget_bytes` unless that is too small for a few regions. Each region is a segment, which lasts
/// until `emit` returns. The context's device shares the host's memory.
void arrange(ExecutionContext& work, std::span<StagedRows> inputs, size_t budget_bytes,
             const EmitSegment& emit);

}  // namespace akin
