// Keeps a query's best keys, in one group of threads. A radix select narrows them down, a byte at a
// time from the first bit in which they differ. If few are wanted it stops early, and a rank sort
// in shared memory does the rest.
#pragma once

#include "kernels/gpu/scan_launches.h"
#include "kernels/gpu/simt/vendor.cuh"

namespace akin::kernels::gpu {

/// A rank sort is quadratic: so many keys take about as long as another pass of the select.
inline constexpr unsigned kMostRanked = 2 * kTrimThreads;
inline constexpr int kDigitBits = 8;
static_assert(kTrimThreads == 1U << kDigitBits);

/// The sum of the counts before this thread's own. The whole group must call it.
__device__ inline uint32_t sum_below(const uint32_t* counts) {
  constexpr unsigned kSide = 1U << kDigitBits / 2;
  __shared__ uint32_t totals[kSide];
  uint32_t below = 0;
  for (unsigned i = threadIdx.x / kSide * kSide; i < threadIdx.x; ++i) below += counts[i];
  if (threadIdx.x % kSide == kSide - 1) totals[threadIdx.x / kSide] = below + counts[threadIdx.x];
  __syncthreads();
  for (unsigned i = 0; i < threadIdx.x / kSide; ++i) below += totals[i];
  return below;
}

/// A threshold that admits `count` of the keys, and at most `spare` more. There are more than that.
__device__ inline Key find_threshold(const Key* keys, uint32_t found, uint32_t count,
                                     uint32_t spare) {
  __shared__ uint32_t counts[kTrimThreads];
  __shared__ uint32_t differing;
  __shared__ uint32_t digit;
  __shared__ uint32_t still_wanted;
  if (threadIdx.x == 0) differing = 1;
  __syncthreads();
  Key bits = 0;
#pragma unroll 8
  for (uint32_t i = threadIdx.x; i < found; i += kTrimThreads) bits |= keys[i] ^ keys[0];
  atomicOr(&differing, static_cast<uint32_t>(bits >> 32));
  __syncthreads();

  int undecided = 64 - __clz(static_cast<int>(differing));
  for (Key prefix = undecided == 64 ? 0 : keys[0] >> undecided << undecided;;) {
    const int width = undecided < kDigitBits ? undecided : kDigitBits;
    undecided -= width;
    counts[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll 8
    for (uint32_t i = threadIdx.x; i < found; i += kTrimThreads) {
      const Key rest = (keys[i] ^ prefix) >> undecided;
      if (rest >> width == 0) atomicAdd(&counts[rest], 1U);
    }
    __syncthreads();
    const uint32_t below = sum_below(counts);
    const uint32_t through = below + counts[threadIdx.x];
    if (below < count && count <= through) {
      digit = threadIdx.x;
      still_wanted = through - count <= spare ? 0 : count - below;
    }
    __syncthreads();
    prefix |= Key{digit} << undecided;
    count = still_wanted;
    if (count == 0 || undecided == 0) return prefix | ((Key{1} << undecided) - 1);
  }
}

static __global__ void __launch_bounds__(kTrimThreads) trim(const TrimArguments job) {
  __shared__ uint32_t admitted;
  __shared__ Key ranked[kMostRanked];
  QueryState state = job.states[blockIdx.x];
  Key* keys = job.keys + size_t{blockIdx.x} * job.capacity;
  Key* best = job.best + size_t{blockIdx.x} * job.most;
  const uint32_t found = state.found < job.capacity ? state.found : job.capacity;
  const bool ranks = state.count <= kMostRanked / 2;
  const uint32_t spare = ranks ? kMostRanked / 4 : 0;
  if (threadIdx.x == 0) admitted = 0;
  if (found > spare && found - spare > state.count) {
    const Key threshold = find_threshold(keys, found, state.count, spare);
    state.threshold = threshold < state.threshold ? threshold : state.threshold;
  }
  __syncthreads();

  Key* chosen = ranks ? ranked : best;
  const uint32_t room = ranks ? kMostRanked : job.most;
#pragma unroll 4
  for (uint32_t i = threadIdx.x; i < found; i += kTrimThreads) {
    const Key key = keys[i];
    if (key > state.threshold) continue;
    const uint32_t slot = atomicAdd(&admitted, 1U);
    if (slot < room) chosen[slot] = key;
  }
  __syncthreads();
  for (uint32_t i = threadIdx.x; i < admitted && i < room; i += kTrimThreads) {
    const Key key = chosen[i];
    uint32_t rank = ranks ? 0 : i;
    for (uint32_t other = 0; ranks && other < admitted; ++other) rank += ranked[other] < key;
    if (rank < state.count) keys[rank] = best[rank] = key;
  }
  __syncthreads();

  if (threadIdx.x != 0) return;
  if (ranks && admitted >= state.count) state.threshold = keys[state.count - 1];
  if (key_bound(state.threshold) < state.limit) state.limit = key_bound(state.threshold);
  if (state.found > job.capacity) state.overflowed = 1;
  state.found = admitted < state.count ? admitted : state.count;
  job.states[blockIdx.x] = state;
}

}  // namespace akin::kernels::gpu
