// Keeps a query's best keys, by a radix select in one group of threads. Each pass counts the next
// byte of the keys that share the prefix found so far. It stops once a whole digit completes the
// count.
#pragma once

#include "kernels/gpu/launches.h"
#include "kernels/gpu/simt/vendor.cuh"

namespace akin::kernels::gpu {

/// The threshold that admits just `count` of the keys, of which there are more.
__device__ inline Key find_threshold(const Key* keys, uint32_t found, uint32_t count) {
  __shared__ uint32_t counts[kTrimThreads];
  __shared__ uint32_t digit;
  __shared__ uint32_t still_wanted;
  Key prefix = 0;
  for (int shift = 56;; shift -= 8) {
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < found; i += kTrimThreads) {
      const Key rest = (keys[i] ^ prefix) >> shift;
      if (rest < kTrimThreads) atomicAdd(&counts[rest], 1U);
    }
    __syncthreads();
    uint32_t below = 0;
    for (unsigned i = 0; i < threadIdx.x && counts[threadIdx.x] != 0; ++i) below += counts[i];
    if (below < count && count <= below + counts[threadIdx.x]) {
      digit = threadIdx.x;
      still_wanted = count == below + counts[threadIdx.x] ? 0 : count - below;
    }
    __syncthreads();
    prefix |= Key{digit} << shift;
    count = still_wanted;
    if (count == 0 || shift == 0) return prefix | ((Key{1} << shift) - 1);
  }
}

static __global__ void __launch_bounds__(kTrimThreads) trim(const TrimArguments job) {
  __shared__ uint32_t kept;
  QueryState state = job.states[blockIdx.x];
  Key* keys = job.keys + size_t{blockIdx.x} * job.capacity;
  Key* best = job.best + size_t{blockIdx.x} * job.most;
  const uint32_t found = state.found < job.capacity ? state.found : job.capacity;
  if (threadIdx.x == 0) kept = 0;
  if (found > state.count) {
    const Key threshold = find_threshold(keys, found, state.count);
    state.threshold = threshold < state.threshold ? threshold : state.threshold;
  }
  __syncthreads();
  for (uint32_t i = threadIdx.x; i < found; i += kTrimThreads) {
    if (keys[i] > state.threshold) continue;
    const uint32_t slot = atomicAdd(&kept, 1U);
    if (slot < job.most) best[slot] = keys[i];
  }
  __syncthreads();
  for (uint32_t i = threadIdx.x; i < kept && i < job.most; i += kTrimThreads) keys[i] = best[i];
  if (threadIdx.x != 0) return;
  if (key_bound(state.threshold) < state.limit) state.limit = key_bound(state.threshold);
  if (state.found > job.capacity) state.overflowed = 1;
  state.found = kept;
  job.states[blockIdx.x] = state;
}

}  // namespace akin::kernels::gpu
