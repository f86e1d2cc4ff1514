// The kernel that bounds every row for a tile of queries.
//
// A thread owns four neighbouring rows, so each of its loads is 16 bytes, and 16 threads read one
// step of a block as 256 consecutive bytes.
#pragma once

#include "kernels/device.h"
#include "kernels/gpu/select.cuh"

namespace akin::kernels::gpu {

inline constexpr unsigned kScoreThreads = 128;
inline constexpr unsigned kThreadRows = 4;
inline constexpr unsigned kThreadsPerBlockOfRows = kBlockRows / kThreadRows;
inline constexpr unsigned kMaxQueryTile = 8;

struct ScoreArguments {
  const ScanPart* parts;
  uint32_t part_count;
  uint32_t blocks;
  uint32_t dims;
  uint32_t job_queries;
  // These three start at the tile's first query.
  const Selection* selections;
  const QueryTerms* terms;
  const int* codes;
  uint32_t* bounds;  ///< out: [query in the tile][blocks * kBlockRows], as ordered bits
};

__device__ inline ScanPart part_of_block(const ScoreArguments& job, uint32_t block) {
  uint32_t low = 0;
  uint32_t high = job.part_count;
  while (high - low > 1) {
    const uint32_t middle = (low + high) / 2;
    (job.parts[middle].first_block <= block ? low : high) = middle;
  }
  return job.parts[low];
}

template <unsigned kQueries>
__global__ void __launch_bounds__(kScoreThreads) score(const ScoreArguments job) {
  const uint32_t thread = blockIdx.x * kScoreThreads + threadIdx.x;
  const uint32_t block = thread / kThreadsPerBlockOfRows;
  if (block >= job.blocks) return;
  const uint32_t first_lane = thread % kThreadsPerBlockOfRows * kThreadRows;
  const ScanPart part = part_of_block(job, block);
  const std::byte* data = part.blocks + (block - part.first_block) * block_bytes(job.dims);

  const size_t steps = steps_for(job.dims);
  const size_t framed = size_t{part.frame} * job.job_queries;
  const int* codes = job.codes + framed * steps;
  const auto* rows = reinterpret_cast<const int4*>(data + code_offset(first_lane, 0));
  int sums[kQueries][kThreadRows] = {};
#pragma unroll 8
  for (size_t step = 0; step < steps; ++step) {
    const int4 four = __ldg(rows + step * kThreadsPerBlockOfRows);
#pragma unroll
    for (unsigned query = 0; query < kQueries; ++query) {
      add_dots(four, __ldg(codes + query * steps + step), sums[query]);
    }
  }

  const auto& header = *reinterpret_cast<const BlockHeader*>(data);
  const uint32_t first_row = (block - part.first_block) * kBlockRows + first_lane;
#pragma unroll
  for (unsigned query = 0; query < kQueries; ++query) {
    const QueryTerms terms = job.terms[framed + query];
    const float limit = job.selections[query].limit;
    uint32_t bits[kThreadRows];
#pragma unroll
    for (unsigned i = 0; i < kThreadRows; ++i) {
      const float lowest = bound(terms, header.get(first_lane + i), sums[query][i]);
      bits[i] = first_row + i < part.rows && lowest <= limit ? ordered_bits(lowest) : kExcluded;
    }
    auto* out = reinterpret_cast<uint4*>(job.bounds + size_t{query} * job.blocks * kBlockRows);
    out[thread] = uint4{bits[0], bits[1], bits[2], bits[3]};
  }
}

}  // namespace akin::kernels::gpu
