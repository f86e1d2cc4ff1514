// Splits the codes of uploaded blocks into their planes. A quad takes a row.
#pragma once

#include "kernels/gpu/simt/split_block.cuh"

namespace akin::kernels::gpu {

static __global__ void __launch_bounds__(kChunkLoads) split_codes(const SplitArguments job) {
  const size_t start = blockIdx.x * block_bytes(job.dims);
  const SplitBlock from(job.from + start, job.dims);
  const SplitBlock to(job.to + start, job.dims);
  const unsigned row = threadIdx.x / kQuadThreads;
  for (uint32_t chunk = 0; chunk < from.whole_chunks(); ++chunk) {
    unsigned high[kChunkWords];
    unsigned low[kChunkWords];
#pragma unroll
    for (unsigned word = 0; word < kChunkWords; ++word) {
      high[word] = from.plain(chunk * kChunkSteps + step_of(word, 0), row);
      low[word] = from.plain(chunk * kChunkSteps + step_of(word, 1), row);
      transpose_nibbles(high[word], low[word]);
    }
    const_cast<uint4*>(to.high(chunk, row))[quad_lane()] = {high[0], high[1], high[2], high[3]};
    const_cast<uint4*>(to.low(chunk, row))[quad_lane()] = {low[0], low[1], low[2], low[3]};
  }
}

}  // namespace akin::kernels::gpu
