// The SIMD scan of a run of blocks, on one thread.
#pragma once

#include "kernels/device.h"
#include "kernels/selector.h"

namespace akin::kernels::cpu {

/// Offers the rows of `part` to the selectors, of which there is one for each of the job's queries.
/// `part` may be a slice of one of the job's parts.
void scan_part(const ScanJob& job, const ScanPart& part, std::span<Selector<Key>> selectors);

}  // namespace akin::kernels::cpu
