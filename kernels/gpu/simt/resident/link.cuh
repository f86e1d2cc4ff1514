// DBSCAN's counts and its lock-free union-find, for the pairs that a product's masks leave open.
//
// A parent always comes before its child, and a thread that reads an old link still gets an
// ancestor. Only the joining of two roots therefore needs an atomic operation.
#pragma once

#include "kernels/gpu/simt/resident/pair_sums.cuh"

namespace akin::kernels::gpu::resident {

/// From memory that other groups write, past any cache of this one's.
__device__ inline uint32_t fresh(const uint32_t& value) {
  return static_cast<const volatile uint32_t&>(value);
}

/// With path splitting.
__device__ inline uint32_t find_root(uint32_t* offsets, uint32_t point) {
  for (uint32_t step = fresh(offsets[point]); step != 0;) {
    const uint32_t next = fresh(offsets[point - step]);
    if (next != 0) offsets[point] = step + next;
    point -= step;
    step = next;
  }
  return point;
}

__device__ inline void unite(uint32_t* offsets, uint32_t a, uint32_t b) {
  for (;;) {
    a = find_root(offsets, a);
    b = find_root(offsets, b);
    if (a == b || atomicCAS(&offsets[a > b ? a : b], 0U, a > b ? a - b : b - a) == 0) return;
  }
}

__device__ inline bool are_neighbours(const LinkArguments& job, uint32_t a, uint32_t b) {
  const DeviceVectors& points = job.points;
  if (job.metric == Metric::kCosine) {
    return distance_from(job.metric, thread_sum<Summand::kProduct>(points, a, b), points.norms[a],
                         points.norms[b]) <= job.eps;
  }
  const double sum = job.metric == Metric::kL1 ? thread_sum<Summand::kGap>(points, a, b)
                                               : thread_sum<Summand::kSquaredGap>(points, a, b);
  return distance_from(job.metric, sum, 0, 0) <= job.eps;
}

/// A pair is kept only if it leaves a count short of core_count, which bounds their number.
static __global__ void __launch_bounds__(kResidentThreads) link_pairs(const LinkArguments job) {
  const uint32_t position = blockIdx.x * kResidentThreads + threadIdx.x;
  if (position / job.rows >= job.words) return;
  const uint32_t a = job.first_row + position % job.rows;
  const uint32_t first = job.first_column + position / job.rows * kBlockRows;
  const auto is_core = [&](uint32_t point) { return fresh(job.counts[point]) >= job.core_count; };
  const auto counts_as_core = [&](uint32_t point) {
    return is_core(point) || atomicAdd(&job.counts[point], 1U) + 1 >= job.core_count;
  };

  uint32_t root = a;
  for (RowMask mask = job.masks[position]; mask != 0; mask &= mask - 1) {
    const uint32_t b = first + lowest_bit(mask);
    if (b >= a) return;
    // Within a dense cluster, this cached read settles nearly every pair.
    if (b - job.offsets[b] == root) continue;
    root = find_root(job.offsets, a);
    if (root == find_root(job.offsets, b) || !are_neighbours(job, a, b)) continue;
    const bool a_is_core = counts_as_core(a);
    if (counts_as_core(b) && a_is_core) {
      unite(job.offsets, a, b);
    } else {
      job.kept[add_atomically(job.kept_count, uint64_t{1})] = {a, b};
    }
  }
}

}  // namespace akin::kernels::gpu::resident
