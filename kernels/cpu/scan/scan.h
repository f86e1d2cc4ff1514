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

/// Offers the rows of `part` to the tallies of the queries in the query list. There is a tally for
/// each of the job's queries. `part` may be a slice of one of the job's parts.
void scan_part(const ScanJob& job, const ScanPart& part, std::span<const uint32_t> query_list,
               std::span<Tally> tallies);

/// Writes one query's bound for each row, in whole blocks.
void bound_rows(uint32_t dims, const Panel& rows, const QueryTerms& terms, const int8_t* codes,
                float* bounds);

}  // namespace akin::kernels::cpu
