// What the filters of a vector scan share: finding a block, and offering a row to a query.
#pragma once

#include "kernels/gpu/simt/split_block.cuh"

namespace akin::kernels::gpu {

struct LiveBlock {
  const std::byte* bytes;
  RowMask rows;
  uint32_t number;  ///< in the job
  uint32_t frame;

  __device__ bool has(unsigned row) const { return (rows >> row) % 2 != 0; }
  __device__ RowTerms terms(unsigned row) const {
    return reinterpret_cast<const BlockHeader*>(bytes)->get(row);
  }
};

/// Past the last position, or the end of the query's own list, it is a block with no live rows.
__device__ inline LiveBlock find_block(const FilterArguments& job, uint32_t position,
                                       uint32_t query = 0) {
  const bool has_own = job.list_starts != nullptr;
  const uint32_t index =
      index_at(position, job.step, job.skip) + (has_own ? job.list_starts[query] : 0);
  if (position >= job.last || (has_own && index >= job.list_starts[query + 1]))
    return {job.parts[0].blocks, 0, 0, 0};
  const uint32_t block = job.listed == nullptr ? index : job.listed[index].number;
  uint32_t low = 0;
  uint32_t high = job.part_count;
  while (high - low > 1) {
    const uint32_t middle = (low + high) / 2;
    (job.parts[middle].first_block <= block ? low : high) = middle;
  }
  const ScanPart part = job.parts[low];
  const uint32_t before = block - part.first_block;
  const RowMask rows =
      job.listed == nullptr ? real_rows(part.rows, before) : job.listed[index].rows;
  return {part.blocks + before * block_bytes(job.dims), rows, block, part.frame};
}

__device__ inline const int* codes_of(const FilterArguments& job, uint32_t frame) {
  return job.codes + size_t{frame} * job.queries * query_steps(steps_for(job.dims));
}

/// Past the last query, that one is repeated.
__device__ inline uint32_t real_query(const FilterArguments& job, uint32_t query) {
  return query < job.queries ? query : job.queries - 1;
}

/// All that judges a row for one query. Its 80 bytes put the queries that a quad reads at once in
/// different banks of shared memory.
struct alignas(16) Judge {
  QueryTerms terms;
  float limit;
  Key threshold;
  uint32_t query;
};

/// Shared memory cannot be declared with a type that has initialisers.
template <unsigned kCount>
struct alignas(Judge) Judges {
  std::byte bytes[kCount * sizeof(Judge)];

  __device__ Judge* data() { return reinterpret_cast<Judge*>(bytes); }
};

__device__ inline Judge judge_of(const FilterArguments& job, uint32_t frame, uint32_t query) {
  const uint32_t real = real_query(job, query);
  return {job.terms[size_t{frame} * job.queries + real], job.states[real].limit,
          job.states[real].threshold, query};
}

/// Appends a row if it is under the query's threshold.
__device__ inline void offer(const FilterArguments& job, const Judge& judge, const RowTerms& row,
                             uint32_t row_number, int product) {
  const float lowest = bound(job.metric, judge.terms, row, product);
  const Key key = make_key(ordered_bits(lowest), row_number);
  if (lowest > judge.limit || key > judge.threshold || judge.query >= job.queries) return;
  const uint32_t slot = atomicAdd(&job.states[judge.query].found, 1U);
  if (slot < job.capacity) job.keys[size_t{judge.query} * job.capacity + slot] = key;
}

}  // namespace akin::kernels::gpu
