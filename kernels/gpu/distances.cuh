// The kernels of kernels/distances.h: norms, unit vectors and exact distances, all in float64.
#pragma once

#include "kernels/distances.h"
#include "kernels/gpu/runtime.cuh"

namespace akin::kernels::gpu {

inline constexpr unsigned kDistanceThreads = 256;
/// Each vector has a thread for each partial sum.
inline constexpr unsigned kGroupVectors = kDistanceThreads / kPartialSums;

/// Writes each vector's squared norm to `squares`, or with none, scales it to unit length.
static __global__ void __launch_bounds__(kDistanceThreads)
    take_norms(float* vectors, uint32_t count, uint32_t dims, double* squares) {
  __shared__ double partials[kDistanceThreads];
  const uint32_t number = blockIdx.x * kGroupVectors + threadIdx.x / kPartialSums;
  const unsigned partial = threadIdx.x % kPartialSums;
  const uint32_t own_dims = number < count ? dims : 0;
  float* vector = vectors + size_t{number} * own_dims;
  double sum = 0;
  for (uint32_t dim = partial; dim < own_dims; dim += kPartialSums) {
    sum += distance_term<Metric::kDot>(vector[dim], vector[dim]);
  }
  partials[threadIdx.x] = sum;
  __syncthreads();
  for (unsigned half = kPartialSums / 2; half > 0; half /= 2) {
    if (partial < half) partials[threadIdx.x] += partials[threadIdx.x + half];
    __syncthreads();
  }
  sum = partials[threadIdx.x - partial];
  if (squares != nullptr) {
    if (partial == 0 && number < count) squares[number] = sum;
    return;
  }
  const double factor = unit_factor(sum);
  for (uint32_t dim = partial; dim < own_dims; dim += kPartialSums) {
    vector[dim] = static_cast<float>(vector[dim] * factor);
  }
}

struct DistanceArguments {
  const float* vectors;  ///< the rows', then the columns'
  const double* squares;
  uint32_t rows;
  uint32_t columns;
  uint32_t dims;
  float* cells;
};

/// A group of threads has this many columns and twice the rows. Each thread has two cells.
inline constexpr unsigned kCellSide = 16;
inline constexpr unsigned kThreadCells = 2;
static_assert(kCellSide * kCellSide == kDistanceThreads && kCellSide == kPartialSums);

/// Takes kPartialSums dimensions at a time through shared memory, widened once.
template <Metric kMetric>
__global__ void __launch_bounds__(kDistanceThreads) measure_cells(const DistanceArguments job) {
  __shared__ double a[kThreadCells * kCellSide][kPartialSums];
  __shared__ double b[kCellSide][kPartialSums + 1];  // padded against bank conflicts
  const unsigned x = threadIdx.x % kCellSide;
  const unsigned y = threadIdx.x / kCellSide;
  const uint32_t first_row = blockIdx.y * kThreadCells * kCellSide + y;
  const uint32_t first_column = blockIdx.x * kCellSide;

  double partials[kThreadCells][kPartialSums] = {};
  for (uint32_t dim = x; dim - x < job.dims; dim += kPartialSums) {
    const auto load = [&](uint32_t vector, bool exists) {
      return exists && dim < job.dims ? __ldg(job.vectors + size_t{vector} * job.dims + dim) : 0.0F;
    };
    for (unsigned i = 0; i < kThreadCells * kCellSide; i += kCellSide) {
      a[y + i][x] = load(first_row + i, first_row + i < job.rows);
    }
    b[y][x] = load(job.rows + first_column + y, first_column + y < job.columns);
    __syncthreads();
#pragma unroll
    for (unsigned partial = 0; partial < kPartialSums; ++partial) {
#pragma unroll
      for (unsigned i = 0; i < kThreadCells; ++i) {
        partials[i][partial] +=
            distance_term<kMetric>(a[y + i * kCellSide][partial], b[x][partial]);
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (unsigned i = 0; i < kThreadCells; ++i) {
    const uint32_t row = first_row + i * kCellSide;
    const uint32_t column = first_column + x;
    if (row >= job.rows || column >= job.columns) return;
    const bool cosine = kMetric == Metric::kCosine;
    job.cells[size_t{row} * job.columns + column] =
        distance_cell<kMetric>(fold(partials[i]), cosine ? job.squares[row] : 0,
                               cosine ? job.squares[job.rows + column] : 0);
  }
}

}  // namespace akin::kernels::gpu
