// Turns stocks of one length of vector into segments, with cells if there are enough rows.
#pragma once

#include "src/core/cells/calibration.h"
#include "src/core/cells/stock.h"
#include "src/core/clustering/workplace.h"
#include "src/core/packer.h"

namespace akin {

/// Fewer rows or bytes are scanned faster than their cells are ranked.
bool deserves_cells(uint64_t rows, uint32_t dims);

/// The workplace's device shares the host's memory. A segment takes about half of `budget_bytes` at
/// most, and lasts until `emit` returns.
Calibration arrange(Workplace& work, std::span<const Stock> stocks, size_t budget_bytes,
                    const std::function<void(const PackedSegment&)>& emit);

}  // namespace akin
