// Builds an inverted file (IVF): it turns the rows of one dimension into segments, in which each
// cell's rows lie together. Too few rows get no cells.
#pragma once

#include "src/core/execution_context.h"
#include "src/core/ivf/calibration.h"
#include "src/core/ivf/coarse_kmeans.h"
#include "src/core/segment/packer.h"

namespace akin {

/// Fewer rows or bytes are scanned faster than their cells are ranked.
bool deserves_cells(uint64_t rows, uint32_t dims);

/// For an index of so many rows.
CellSizes cell_sizes_for(uint64_t rows, uint32_t dims);

/// The context's device shares the host's memory. Each region is a segment. One with no cells takes
/// about half of `budget_bytes` at most, and lasts until `emit` returns.
Calibration arrange(ExecutionContext& work, std::span<const EncodedRows> inputs,
                    size_t budget_bytes, const std::function<void(const PackedSegment&)>& emit);

}  // namespace akin
