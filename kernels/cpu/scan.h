// The SIMD scan of a run of blocks, on one thread.
#pragma once

#include <atomic>

#include "kernels/device.h"
#include "kernels/selector.h"

namespace akin::kernels::cpu {

/// What one thread has found for one query.
struct Tally {
  Selector<Key> best;
  std::atomic<float>* limit;  ///< on the bounds that are still wanted; the threads share it
};

/// Offers the rows of `part` to the tallies, of which there is one for each of the job's queries.
/// `part` may be a slice of one of the job's parts.
void scan_part(const ScanJob& job, const ScanPart& part, std::span<Tally> tallies);

}  // namespace akin::kernels::cpu
