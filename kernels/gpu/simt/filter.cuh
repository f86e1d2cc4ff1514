// The filters of a vector scan. With few queries it is bound by memory: a thread owns four
// neighbouring rows, so each of its loads is 16 bytes, and 16 threads read one step of a block as
// 256 consecutive bytes. With many, a team multiplies a block with 32 of them.
#pragma once

#include "kernels/gpu/simt/product.cuh"

namespace akin::kernels::gpu {

inline constexpr unsigned kThreadRows = 4;
inline constexpr unsigned kBlockThreads = kBlockRows / kThreadRows;
static_assert(kGroupBlocks * kBlockThreads == kFilterThreads &&
              kGroupTiles * kTeamThreads == kFilterThreads);

struct LiveBlock {
  const std::byte* bytes;
  RowMask rows;
  uint32_t number;  ///< in the job
  uint32_t frame;
};

__device__ inline LiveBlock find_block(const FilterArguments& job, uint32_t position) {
  const uint32_t index = job.index_at(position);
  const uint32_t block = job.masked == nullptr ? index : job.masked[index].number;
  uint32_t low = 0;
  uint32_t high = job.part_count;
  while (high - low > 1) {
    const uint32_t middle = (low + high) / 2;
    (job.parts[middle].first_block <= block ? low : high) = middle;
  }
  const ScanPart part = job.parts[low];
  const uint32_t before = block - part.first_block;
  const RowMask rows =
      job.masked == nullptr ? real_rows(part.rows, before) : job.masked[index].rows;
  return {part.blocks + before * block_bytes(job.dims), rows, block, part.frame};
}

/// Past the last query, that one is repeated.
__device__ inline size_t framed(const FilterArguments& job, const LiveBlock& block,
                                uint32_t query) {
  return size_t{block.frame} * job.frame_queries + (query < job.queries ? query : job.queries - 1);
}

template <Metric kMetric, unsigned kRows, class RowOf>
__device__ unsigned near_rows(const QueryTerms& terms, const BlockHeader& header,
                              const int (&sums)[kRows], float limit, RowOf row_of) {
  unsigned near = 0;
#pragma unroll
  for (unsigned i = 0; i < kRows; ++i)
    near |= excess(kMetric, terms, header.get(row_of(i)), sums[i], limit) > 0 ? 0 : 1U << i;
  return near;
}

/// Appends those of a thread's rows that are under a query's threshold.
template <unsigned kRows, class RowOf>
__device__ void offer(const FilterArguments& job, const LiveBlock& block, uint32_t query,
                      const int (&sums)[kRows], RowOf row_of) {
  if (query >= job.queries) return;
  const auto& header = *reinterpret_cast<const BlockHeader*>(block.bytes);
  const QueryTerms terms = job.terms[framed(job, block, query)];
  QueryState& state = job.states[query];
  const float limit = state.limit;
  unsigned near = with_metric(terms.metric, [&](auto metric) {
    return near_rows<decltype(metric)::value>(terms, header, sums, limit, row_of);
  });
#pragma unroll 1
  for (unsigned i = 0; near != 0; ++i, near >>= 1) {
    const unsigned row = row_of(i);
    if (near % 2 == 0 || (block.rows >> row) % 2 == 0) continue;
    const float lowest = bound(terms, header.get(row), pick(sums, i));
    const Key key = make_key(ordered_bits(lowest), block.number * kBlockRows + row);
    if (lowest > limit || key > state.threshold) continue;
    const uint32_t slot = atomicAdd(&state.found, 1U);
    if (slot < job.capacity) job.keys[size_t{query} * job.capacity + slot] = key;
  }
}

template <unsigned kQueries>
__global__ void __launch_bounds__(kFilterThreads) filter_few(const FilterArguments job) {
  const uint32_t position = job.first + blockIdx.x * kGroupBlocks + threadIdx.x / kBlockThreads;
  if (position >= job.last) return;
  const LiveBlock block = find_block(job, position);
  const unsigned first_row = threadIdx.x % kBlockThreads * kThreadRows;
  if ((block.rows >> first_row) % (1U << kThreadRows) == 0) return;
  const uint32_t steps = steps_for(job.dims);
  const int* codes[kQueries];
#pragma unroll
  for (unsigned i = 0; i < kQueries; ++i)
    codes[i] = job.codes + framed(job, block, blockIdx.y * kQueries + i) * steps;

  const auto* rows = reinterpret_cast<const int4*>(block.bytes + code_offset(first_row, 0));
  int sums[kQueries][kThreadRows] = {};
#pragma unroll 8
  for (uint32_t step = 0; step < steps; ++step) {
    const int4 four = __ldg(rows + step * kBlockThreads);
#pragma unroll
    for (unsigned i = 0; i < kQueries; ++i) add_dots(four, __ldg(codes[i] + step), sums[i]);
  }
#pragma unroll
  for (unsigned i = 0; i < kQueries; ++i) {
    offer(job, block, blockIdx.y * kQueries + i, sums[i],
          [first_row](unsigned row) { return first_row + row; });
  }
}

static __global__ void __launch_bounds__(kFilterThreads) filter_many(const FilterArguments job) {
  const uint32_t tiles = groups_for(job.queries, kTileQueries);
  const uint32_t team = blockIdx.x * kGroupTiles + threadIdx.x / kTeamThreads;
  if (job.first + team / tiles >= job.last) return;
  const LiveBlock block = find_block(job, job.first + team / tiles);
  const uint32_t first_query = team % tiles * kTileQueries;
  const int* codes[kShareQueries];
#pragma unroll
  for (unsigned i = 0; i < kShareQueries; ++i) {
    codes[i] = job.codes + framed(job, block, first_query + share_query(i)) * steps_for(job.dims);
  }
  const Share share = multiply(block.bytes, job.dims, codes);
#pragma unroll
  for (unsigned i = 0; i < kShareQueries; ++i) {
    offer(job, block, first_query + share_query(i), share.sums[i],
          [](unsigned row) { return share_row(row); });
  }
}

}  // namespace akin::kernels::gpu
