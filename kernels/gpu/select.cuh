// Top-k on the device, for any k: a radix select over the keys.
//
// Each pass counts the next 11 bits of the keys that share the prefix found so far, and picks the
// digit in which the k-th key lies. It stops as soon as taking that whole digit overshoots k by at
// most kOvershoot keys, typically after two passes; the later launches then return at once. The
// host sorts the few keys that are gathered. blockIdx.y is the query.
#pragma once

#include "kernels/device.h"
#include "kernels/gpu/runtime.cuh"

namespace akin::kernels::gpu {

/// In place of a bound, for padding and for rows past the limit.
inline constexpr uint32_t kExcluded = UINT32_MAX;

inline constexpr unsigned kSelectThreads = 256;
inline constexpr int kKeyBits = 64;
inline constexpr int kDigitBits = 11;
inline constexpr unsigned kDigits = 1U << kDigitBits;
/// Keys are unique, so no more than this share all but their last kKeyBits % kDigitBits bits.
inline constexpr uint32_t kOvershoot = 1U << kKeyBits % kDigitBits;

/// Starts as zeros.
struct SelectState {
  Key prefix;        ///< the digits picked so far; once settled, the largest key to gather
  uint32_t below;    ///< how many keys lie under the prefix
  uint32_t settled;  ///< a flag
  uint32_t counts[kDigits];
};

struct SelectArguments {
  const uint32_t* bounds;  ///< [query][rows]
  uint32_t rows;           ///< a multiple of four
  const Selection* selections;
  SelectState* states;
  const size_t* offsets;  ///< where each query's keys go in `keys`
  Key* keys;              ///< out
  uint32_t* gathered;     ///< out: how many keys each query got; starts as zeros
};

template <class Visit>
__device__ void for_each_key(const SelectArguments& job, Visit visit) {
  const auto* bounds = reinterpret_cast<const uint4*>(job.bounds + size_t{blockIdx.y} * job.rows);
  for (uint32_t i = blockIdx.x * kSelectThreads + threadIdx.x; i < job.rows / 4;
       i += gridDim.x * kSelectThreads) {
    const uint4 four = bounds[i];
    const uint32_t bits[] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (uint32_t j = 0; j < 4; ++j) {
      if (bits[j] != kExcluded) visit(make_key(bits[j], 4 * i + j));
    }
  }
}

static __global__ void __launch_bounds__(kSelectThreads)
    count_digits(const SelectArguments job, int shift) {
  __shared__ uint32_t counts[kDigits];
  SelectState& state = job.states[blockIdx.y];
  if (state.settled != 0) return;
  for (unsigned digit = threadIdx.x; digit < kDigits; digit += kSelectThreads) counts[digit] = 0;
  __syncthreads();

  const Key prefix = state.prefix;
  for_each_key(job, [&](Key key) {
    const Key digit = (key ^ prefix) >> shift;
    if (digit < kDigits) atomicAdd(&counts[digit], 1U);
  });
  __syncthreads();

  for (unsigned digit = threadIdx.x; digit < kDigits; digit += kSelectThreads) {
    if (counts[digit] != 0) atomicAdd(&state.counts[digit], counts[digit]);
  }
}

static __global__ void __launch_bounds__(kSelectThreads)
    pick_digit(const SelectArguments job, int shift) {
  constexpr unsigned kThreadDigits = kDigits / kSelectThreads;
  __shared__ uint32_t totals[kSelectThreads];
  SelectState& state = job.states[blockIdx.y];
  if (state.settled != 0) return;
  const uint32_t wanted = job.selections[blockIdx.y].count;
  uint32_t below = state.below;

  uint32_t counts[kThreadDigits];
  uint32_t total = 0;
#pragma unroll
  for (unsigned i = 0; i < kThreadDigits; ++i) {
    counts[i] = state.counts[threadIdx.x * kThreadDigits + i];
    state.counts[threadIdx.x * kThreadDigits + i] = 0;
    total += counts[i];
  }
  totals[threadIdx.x] = total;
  __syncthreads();

  // Exactly one thread writes the state: the one that holds the k-th key, or else the last.
  for (unsigned thread = 0; thread < threadIdx.x; ++thread) below += totals[thread];
#pragma unroll
  for (unsigned i = 0; i < kThreadDigits; ++i) {
    const uint32_t through = below + counts[i];
    if (below < wanted && wanted <= through) {
      const bool settled = through - wanted <= kOvershoot;
      const Key digit = threadIdx.x * kThreadDigits + i;
      state.prefix |= digit << shift | (settled ? (Key{1} << shift) - 1 : 0);
      state.below = below;
      state.settled = settled ? 1 : 0;
    }
    below = through;
  }
  if (threadIdx.x == kSelectThreads - 1 && below < wanted) {
    state.prefix = ~Key{0};
    state.settled = 1;
  }
}

static __global__ void __launch_bounds__(kSelectThreads) gather(const SelectArguments job) {
  const Key largest = job.states[blockIdx.y].prefix;
  Key* keys = job.keys + job.offsets[blockIdx.y];
  for_each_key(job, [&](Key key) {
    if (key <= largest) keys[atomicAdd(&job.gathered[blockIdx.y], 1U)] = key;
  });
}

/// Queues the selection for `queries` queries, on at most `max_blocks` thread blocks each.
inline void select(Stream& stream, const SelectArguments& job, unsigned queries,
                   unsigned max_blocks) {
  constexpr unsigned kBlockKeys = kSelectThreads * 16;
  const dim3 grid(std::min(job.rows / kBlockKeys + 1, max_blocks), queries);
  stream.zero(job.states, queries * sizeof(SelectState));
  for (int shift = kKeyBits - kDigitBits; shift >= 0; shift -= kDigitBits) {
    stream.launch(count_digits, grid, kSelectThreads, job, shift);
    stream.launch(pick_digit, dim3(1, queries), kSelectThreads, job, shift);
  }
  stream.launch(gather, grid, kSelectThreads, job);
}

}  // namespace akin::kernels::gpu
