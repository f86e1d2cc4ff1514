// The kernels of kernels/distances.h: norms, scaling and the sums of distances, all in float64.
#pragma once

#include "kernels/gpu/launches.h"
#include "kernels/gpu/simt/vendor.cuh"

namespace akin::kernels::gpu {

/// Each vector has a thread for each partial sum.
static __global__ void __launch_bounds__(kSumThreads) take_norms(const VectorArguments job) {
  __shared__ double partials[kGroupVectors][kPartialSums];
  const uint32_t number = blockIdx.x * kGroupVectors + threadIdx.x / kPartialSums;
  const unsigned partial = threadIdx.x % kPartialSums;
  double sum = 0;
  for (uint32_t dim = partial; number < job.count && dim < job.dims; dim += kPartialSums) {
    const float value = job.vectors[size_t{number} * job.dims + dim];
    sum += distance_term<Summand::kProduct>(value, value);
  }
  partials[threadIdx.x / kPartialSums][partial] = sum;
  __syncthreads();
  if (partial == 0 && number < job.count)
    job.numbers[number] = fold(partials[threadIdx.x / kPartialSums]);
}

static __global__ void __launch_bounds__(kSumThreads) scale_vectors(const VectorArguments job) {
  const uint32_t number = blockIdx.x * kGroupVectors + threadIdx.x / kPartialSums;
  for (uint32_t dim = threadIdx.x % kPartialSums; number < job.count && dim < job.dims;
       dim += kPartialSums) {
    float& value = job.vectors[size_t{number} * job.dims + dim];
    value = static_cast<float>(value * job.numbers[number]);
  }
}

inline constexpr unsigned kThreadCells = kGroupRows / kGroupColumns;
static_assert(kGroupColumns * kGroupColumns == kSumThreads && kGroupColumns == kPartialSums);

/// Takes kPartialSums dimensions at a time through shared memory, widened once.
template <Summand kSummand>
__global__ void __launch_bounds__(kSumThreads) sum_cells(const SumArguments job) {
  __shared__ double a[kGroupRows][kPartialSums];
  __shared__ double b[kGroupColumns][kPartialSums + 1];  // padded against bank conflicts
  const unsigned x = threadIdx.x % kGroupColumns;
  const unsigned y = threadIdx.x / kGroupColumns;
  const uint32_t first_row = blockIdx.y * kGroupRows + y;
  const uint32_t first_column = blockIdx.x * kGroupColumns;

  double partials[kThreadCells][kPartialSums] = {};
  for (uint32_t dim = x; dim - x < job.dims; dim += kPartialSums) {
    const auto load = [&](uint32_t vector, bool exists) {
      return exists && dim < job.dims ? __ldg(job.vectors + size_t{vector} * job.dims + dim) : 0.0F;
    };
    for (unsigned i = 0; i < kGroupRows; i += kGroupColumns) {
      a[y + i][x] = load(first_row + i, first_row + i < job.rows);
    }
    b[y][x] = load(job.rows + first_column + y, first_column + y < job.columns);
    __syncthreads();
#pragma unroll
    for (unsigned partial = 0; partial < kPartialSums; ++partial) {
#pragma unroll
      for (unsigned i = 0; i < kThreadCells; ++i) {
        partials[i][partial] +=
            distance_term<kSummand>(a[y + i * kGroupColumns][partial], b[x][partial]);
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (unsigned i = 0; i < kThreadCells; ++i) {
    const uint32_t row = first_row + i * kGroupColumns;
    const uint32_t column = first_column + x;
    if (row >= job.rows || column >= job.columns) return;
    job.sums[size_t{row} * job.columns + column] = fold(partials[i]);
  }
}

}  // namespace akin::kernels::gpu
