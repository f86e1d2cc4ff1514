// A step of Lloyd's algorithm, around the product of tile_product.cuh.
//
// A point's exact distance to the centroid that it has, or to a guess, is known before the product,
// which therefore leaves only the centroids that may be as near. Those are measured, and a point
// that changes cluster is moved from one exact sum to the other.
#pragma once

#include "kernels/gpu/simt/resident/pair_sums.cuh"
#include "kernels/sum_planes.h"

namespace akin::kernels::gpu::resident {

__device__ inline uint32_t best_guess(const AssignArguments& job, uint32_t row) {
  const auto better = [](Guess a, Guess b) {
    return a.estimate < b.estimate || (a.estimate == b.estimate && a.column < b.column) ? a : b;
  };
  const auto* guesses = static_cast<const Guess*>(job.results);
  Guess best{INFINITY, 0};
  for (uint32_t group = 0; group < job.guess_groups; ++group) {
    const size_t first = (size_t{group} * (job.last - job.first) + row) * kRowGuesses;
    for (unsigned i = quad_lane(); i < kRowGuesses; i += kQuadThreads)
      best = better(best, guesses[first + i]);
  }
  return reduce_quad(best, better).column;
}

static __global__ void __launch_bounds__(kResidentThreads) measure_own(const AssignArguments job) {
  const bool real = job.first + quad_number() < job.last;
  const uint32_t row = real ? quad_number() : 0;
  const uint32_t point = job.first + row;
  const uint32_t label = job.guess_groups != 0 ? best_guess(job, row) : job.labels[point];
  const double distance = job.squares
                              ? quad_gap(job.points, point, job.centroids, label, real)
                              : quad_distance(job.points, point, job.centroids, label, real);
  if (!real || quad_lane() != 0) return;
  job.distances[row] = distance;
  if (job.squares) return;
  if (job.guess_groups != 0) job.labels[point] = label;
  const double radius = (job.points.norms != nullptr ? sqrt(2 * distance) : distance) + job.fuzz;
  job.reaches[row] = reach_of(radius * radius);
}

/// Each thread of a quad looks through a quarter of the point's masks.
static __global__ void __launch_bounds__(kResidentThreads)
    settle_labels(const AssignArguments job) {
  const uint32_t rows = job.last - job.first;
  const bool real = quad_number() < rows;
  const uint32_t row = real ? quad_number() : 0;
  const uint32_t own = real ? job.labels[job.first + row] : 0;
  uint32_t label = own;
  double least = job.distances[row];

  const uint32_t words = real ? blocks_for(job.k) : 0;
  uint32_t word = quad_lane();
  const auto load = [&] {
    if (word >= words) return RowMask{0};
    const RowMask measured = RowMask{own / kBlockRows == word} << own % kBlockRows;
    return static_cast<const RowMask*>(job.results)[size_t{word} * rows + row] & ~measured;
  };
  for (RowMask mask = load();;) {
    for (; mask == 0 && word < words; mask = load()) word += kQuadThreads;
    const uint32_t offered = mask != 0 ? word * kBlockRows + lowest_bit(mask) : job.k;
    const uint32_t rival =
        reduce_quad(offered, [](uint32_t a, uint32_t b) { return a < b ? a : b; });
    const bool wanted = rival < job.k;
    if (lanes_where(wanted) == 0) break;
    if (rival == offered) mask &= mask - 1;
    const double distance =
        quad_distance(job.points, job.first + row, job.centroids, wanted ? rival : 0, wanted);
    if (wanted && (distance < least || (distance == least && rival < label))) {
      least = distance;
      label = rival;
    }
  }
  if (label != own && quad_lane() == 0) job.labels[job.first + row] = label;
}

static __global__ void __launch_bounds__(kResidentThreads) move_points(const AssignArguments job) {
  const uint32_t point = job.first + blockIdx.x * kGroupMoves + threadIdx.x / kMoveThreads;
  const uint32_t to = point < job.last ? job.labels[point] : 0;
  const uint32_t from = point < job.last ? job.counted[point] - 1 : 0;
  synchronise_wave();  // all have read where it was counted
  if (from == to) return;
  if (threadIdx.x % kMoveThreads == 0) {
    job.counted[point] = to + 1;
    atomicAdd(job.moves, 1U);
    atomicAdd(&job.sizes[to], 1U);
    if (from < job.k) atomicAdd(&job.sizes[from], ~0U);
  }

  const uint32_t stride = job.points.stride;
  const Operand place =
      with_places(job.points.norms != nullptr, [&](auto of) { return of(job.points, point); });
  for (uint32_t dim = threadIdx.x % kMoveThreads; dim < stride; dim += kMoveThreads) {
    const float value = place[dim];
    // The value is under 2^bound, and the planes above the first whose unit exceeds that get zero.
    const int bound = static_cast<int>(__float_as_uint(fabsf(value)) >> 23) - 126;
    int plane = (bound - plane_exponent(0)) / 32;
    for (double rest = value; rest != 0; --plane) {
      const double units = rint(rest * power_of_two(-plane_exponent(plane)));
      if (units == 0) continue;
      rest -= units * power_of_two(plane_exponent(plane));
      int64_t* sums = job.sums + size_t{job.k} * stride * plane + dim;
      add_atomically(sums + size_t{to} * stride, static_cast<int64_t>(units));
      if (from < job.k) add_atomically(sums + size_t{from} * stride, -static_cast<int64_t>(units));
    }
  }
}

/// Rounds as ExactSum::total and set_mean do.
static __global__ void __launch_bounds__(kResidentThreads) take_means(const MeansArguments job) {
  __shared__ double squares[kResidentThreads];
  __shared__ double norm;
  const uint32_t stride = job.centroids.stride;
  const size_t start = size_t{blockIdx.x} * stride;
  const auto total = [&](uint32_t dim) {
    double sum = 0;
#pragma unroll
    for (int plane = kSumPlanes - 1; plane >= 0; --plane) {
      sum += static_cast<double>(job.sums[size_t{gridDim.x} * stride * plane + start + dim]) *
             power_of_two(plane_exponent(plane));
    }
    return sum;
  };

  double divisor = job.sizes[blockIdx.x];
  if (job.centroids.norms != nullptr) {
    double square = 0;  // one thread adds them, in order
    for (uint32_t first = 0; first < stride; first += kResidentThreads) {
      const double sum = first + threadIdx.x < stride ? total(first + threadIdx.x) : 0;
      squares[threadIdx.x] = sum * sum;
      __syncthreads();
      if (threadIdx.x == 0) {
        for (const double term : squares) square += term;
        norm = sqrt(square);
      }
      __syncthreads();
    }
    divisor = norm;
  }
  for (uint32_t dim = threadIdx.x; dim < stride; dim += kResidentThreads) {
    job.means[start + dim] =
        divisor == 0 ? job.centroids.values[start + dim] : static_cast<float>(total(dim) / divisor);
  }
  if (threadIdx.x == 0) job.copied_sizes[blockIdx.x] = job.sizes[blockIdx.x];
}

}  // namespace akin::kernels::gpu::resident
