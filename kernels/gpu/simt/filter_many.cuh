// The filter for several queries, on any card. A group takes a block and kManyQueries queries, and
// each of its teams a strip of the block. The rows go from memory straight to registers, and the
// queries come through the L1 cache.
#pragma once

#include "kernels/gpu/simt/fragments.cuh"

namespace akin::kernels::gpu {

static __global__ void __launch_bounds__(kFilterThreads, 4) filter_many(const FilterArguments job) {
  __shared__ Judges<kManyQueries> shared;
  Judge* const judges = shared.data();
  const LiveBlock block = find_block(job, job.first + blockIdx.y);
  const SplitBlock codes(block.bytes, job.dims);
  RowLoads loads;
  loads.start(codes, 0);
  const RowPair rows(block);
  const uint32_t first_query = blockIdx.x * kManyQueries;
  const uint32_t count = job.queries - first_query;
  if (threadIdx.x < kManyQueries)
    judges[threadIdx.x] = judge_of(job, block.frame, first_query + threadIdx.x);

  int sums[kManySums] = {};
  const uint32_t chunks = groups_for(codes.steps(), kChunkSteps);
#pragma unroll 1
  for (uint32_t chunk = 0; chunk < chunks; ++chunk) {
    const RowFragments fragments = loads.unpack();
    if (chunk + 1 < chunks) loads.start(codes, chunk + 1);
    // Past the last query come the codes of others, or the padding after the last frame.
    const int* queries =
        codes_of(job, block.frame) + query_word(first_query, chunk * kChunkSteps, job.queries);
    multiply_chunk(
        fragments, count,
        [&](unsigned query, unsigned step) {
          return __ldg(queries + query_word(0, step, job.queries) + query * kUnitSteps);
        },
        sums);
  }
  __syncthreads();

  for (unsigned near = rows.near(job.metric, sums, judges, count); near != 0; near &= near - 1) {
    const unsigned i = lowest_bit(near);
    offer(job, judges[sum_query(i)], block.terms(sum_row(i)),
          block.number * kBlockRows + sum_row(i), pick(sums, i));
  }
}

}  // namespace akin::kernels::gpu
