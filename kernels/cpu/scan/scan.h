// The SIMD scan of a run of blocks, on one thread.
#pragma once

#include <atomic>

#include "kernels/cpu/strips.h"
#include "kernels/device.h"
#include "kernels/selector.h"

namespace akin::kernels::cpu {

/// What one thread has found for one query. Each has its own cache lines.
struct alignas(kCacheLine) Tally {
  Selector<Key> best;
  std::atomic<float>* limit;  ///< on the bounds that are still wanted; the threads share it
};

/// The queries that need one part of a job.
class QueryList {
 public:
  QueryList() = default;

  QueryList(const ScanJob& job, size_t part) : size_(job.selections.size()) {
    if (job.query_lists.empty()) return;
    const size_t first = part == 0 ? 0 : job.query_list_ends[part - 1];
    listed_ = job.query_lists.data() + first;
    size_ = job.query_list_ends[part] - first;
  }

  size_t size() const { return size_; }
  size_t operator[](size_t i) const { return listed_ == nullptr ? i : listed_[i]; }

 private:
  const uint32_t* listed_ = nullptr;  ///< null for all
  size_t size_ = 0;
};

/// Offers the live rows of the job's blocks from `first` up to `last` to the tallies of the queries
/// that need them. There is a tally for each of the job's queries.
void scan_blocks(const ScanJob& job, uint32_t first, uint32_t last, std::span<Tally> tallies);

/// Writes one query's bound for each row, in whole strips.
void bound_rows(uint32_t dims, const Panel& rows, const QueryTerms& terms, const int8_t* codes,
                float* bounds);

/// Writes one query's bound for each record: a RowTerms and then padded_dims(dims) codes, aligned
/// to four bytes. Nothing past a record's end is read.
void bound_records(uint32_t dims, std::span<const std::byte* const> records,
                   const QueryTerms& terms, const int8_t* codes, float* bounds);

}  // namespace akin::kernels::cpu
