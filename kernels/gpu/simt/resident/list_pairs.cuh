// Turns masks into runs of pairs, each in the order of its columns, by a prefix sum in each group.
#pragma once

#include "kernels/gpu/simt/resident/pair_sums.cuh"

namespace akin::kernels::gpu::resident {

static __global__ void __launch_bounds__(kResidentThreads) list_pairs(const ListArguments job) {
  constexpr unsigned kSide = 16;  // the prefix sum has two levels
  static_assert(kSide * kSide == kResidentThreads);
  __shared__ uint32_t counts[kResidentThreads];
  __shared__ uint32_t subtotals[kSide];
  __shared__ PairRun run;
  const uint32_t word = blockIdx.x * kResidentThreads + threadIdx.x;
  RowMask mask = word < job.words ? job.masks[size_t{word} * gridDim.y + blockIdx.y] : 0;
  const uint32_t own = __popcll(mask);
  counts[threadIdx.x] = own;
  __syncthreads();
  uint32_t before = 0;
  for (unsigned i = threadIdx.x / kSide * kSide; i < threadIdx.x; ++i) before += counts[i];
  if (threadIdx.x % kSide == kSide - 1) subtotals[threadIdx.x / kSide] = before + own;
  __syncthreads();
  for (unsigned i = 0; i < threadIdx.x / kSide; ++i) before += subtotals[i];
  if (threadIdx.x == kResidentThreads - 1) {
    run = {atomicAdd(job.count, before + own), before + own};
    job.runs[blockIdx.y * gridDim.x + blockIdx.x] = run;
  }
  __syncthreads();
  if (run.start + run.count > job.capacity) return;
  for (PointPair* pair = job.pairs + run.start + before; mask != 0; mask &= mask - 1)
    *pair++ = {blockIdx.y, job.first_column + word * kBlockRows + lowest_bit(mask)};
}

}  // namespace akin::kernels::gpu::resident
