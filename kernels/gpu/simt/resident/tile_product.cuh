// The int8 product of two sets of resident codes, in tiles of 128 by 128, with its bounds fused.
//
// Slabs pass through a ring in shared memory. Each team of 32 threads takes 32 rows by 64 columns,
// and each thread ends up with four rows by sixteen neighbouring columns. Without tensor
// cores, a thread computes that share by itself.
#pragma once

#include "kernels/gpu/simt/resident/pair_sums.cuh"
#include "kernels/gpu/simt/resident/shared_copy.cuh"

namespace akin::kernels::gpu::resident {

/// Of the ring. Three take the 48 kB that a kernel may declare.
inline constexpr unsigned kRingStages = 3;
inline constexpr unsigned kSlabLoads = kSlabBytes / sizeof(int4);
inline constexpr unsigned kThreadRows = 4;
inline constexpr unsigned kThreadColumns = 16;

using TileSums = int[kThreadRows][kThreadColumns];

// Within their tiles: the team's first row and column, and the thread's i-th row.

__device__ inline unsigned team_row() {
  return threadIdx.x / kTeamThreads / 2 * 32;
}

__device__ inline unsigned team_column() {
  return threadIdx.x / kTeamThreads % 2 * kBlockRows;
}

__device__ inline unsigned tile_row(unsigned i) {
  return team_row() + team_lane() / kQuadThreads + 8 * i;
}

/// A slab's layout is linear under exclusive or, which takes the constants out of the addresses.
__device__ inline void multiply_slabs(const int4* rows, const int4* columns, TileSums& sums) {
#ifdef AKIN_TENSOR_CORES
  int a[kThreadRows / 2][2][4];
#pragma unroll
  for (unsigned i = 0; i < kThreadRows / 2; ++i) {
#pragma unroll
    for (unsigned half = 0; half < 2; ++half) {
      load_matrices(a[i][half], [&](unsigned matrix, unsigned row) {
        return rows + (slab_load(team_row() + matrix % 2 * 8 + row, matrix / 2) ^
                       slab_load(16 * i, 2 * half));
      });
    }
  }
#pragma unroll
  for (unsigned j = 0; j < kThreadColumns; j += 2) {
    int b[4];
    // An instruction's columns 2t and 2t + 1 go to lane t of each quad.
    load_matrices(b, [&](unsigned matrix, unsigned row) {
      return columns + j * kRowLoads +
             (slab_load(team_column() + row / 2 * kThreadColumns + row % 2, matrix) ^
              slab_load(j, 0) % kRowLoads);
    });
#pragma unroll
    for (unsigned half = 0; half < 2; ++half) {
#pragma unroll
      for (unsigned i = 0; i < kThreadRows; i += 2) {
        mma_16x8x32(a[i / 2][half], b[2 * half], b[2 * half + 1], sums[i][j], sums[i][j + 1],
                    sums[i + 1][j], sums[i + 1][j + 1]);
      }
    }
  }
#else
  for (unsigned load = 0; load < kRowLoads; ++load) {
    int4 a[kThreadRows];
#pragma unroll
    for (unsigned i = 0; i < kThreadRows; ++i) a[i] = rows[slab_load(tile_row(i), load)];
#pragma unroll
    for (unsigned j = 0; j < kThreadColumns; ++j) {
      const int4 b = columns[slab_load(team_column() + quad_lane() * kThreadColumns + j, load)];
#pragma unroll
      for (unsigned i = 0; i < kThreadRows; ++i) {
        sums[i][j] = dot4(a[i].x, b.x, dot4(a[i].y, b.y, sums[i][j]));
        sums[i][j] = dot4(a[i].z, b.z, dot4(a[i].w, b.w, sums[i][j]));
      }
    }
  }
#endif
}

/// Calls finish(column, sums) for each tile in which the team has pairs. `column` is the thread's
/// first, and counts from the side's.
template <class Finish>
__device__ void multiply_tiles(const ProductArguments& job, Finish finish) {
  __shared__ int4 ring[kRingStages][2][kSlabLoads];
  const uint32_t first_tile = blockIdx.x * kGroupColumnTiles;
  const uint32_t tiles_left = groups_for(job.columns.count(), kResidentTile) - first_tile;
  const uint32_t tiles = tiles_left < kGroupColumnTiles ? tiles_left : kGroupColumnTiles;
  const auto start_of = [&](const ProductSide& side, uint32_t tile) {
    return reinterpret_cast<const int4*>(side.codes.slabs) + threadIdx.x +
           size_t{side.first / kResidentTile + tile} * job.slabs * kSlabLoads;
  };
  const int4* rows = start_of(job.rows, blockIdx.y);
  const int4* columns = start_of(job.columns, first_tile);

  uint32_t unfetched = tiles * job.slabs;
  uint32_t row_load = 0;
  const auto fetch = [&](unsigned stage) {
    if (unfetched > 0) {
#pragma unroll
      for (unsigned i = 0; i < kSlabLoads; i += kResidentThreads) {
        start_copy(&ring[stage][0][threadIdx.x + i], rows + row_load + i);
        start_copy(&ring[stage][1][threadIdx.x + i], columns + i);
      }
      --unfetched;
      columns += kSlabLoads;
      row_load = row_load + kSlabLoads == job.slabs * kSlabLoads ? 0 : row_load + kSlabLoads;
    }
    commit_copies();
  };
  for (unsigned stage = 0; stage + 1 < kRingStages; ++stage) fetch(stage);

  const bool has_rows = blockIdx.y * kResidentTile + team_row() < job.rows.count();
  unsigned stage = 0;
  for (uint32_t tile = first_tile; tile < first_tile + tiles; ++tile) {
    const uint32_t column = tile * kResidentTile + team_column();
    const bool has_pairs = has_rows && column < job.columns.count();
    TileSums sums = {};
    for (uint32_t slab = 0; slab < job.slabs; ++slab) {
      await_copies<kRingStages - 2>();
      __syncthreads();
      fetch(stage == 0 ? kRingStages - 1 : stage - 1);
      if (has_pairs) multiply_slabs(ring[stage][0], ring[stage][1], sums);
      stage = stage + 1 == kRingStages ? 0 : stage + 1;
    }
    if (has_pairs) finish(column + quad_lane() * kThreadColumns, sums);
  }
}

/// The terms of a side's row, where the square has lost its rounding slack and the row's reach.
__device__ inline CodeTerms reaching_terms(const ProductSide& side, uint32_t row) {
  CodeTerms terms = side.codes.terms[side.first + row];
  terms.square *= 1 - kRoundingSlack;
  if (side.reaches != nullptr && row < side.count()) terms.square -= side.reaches[row];
  return terms;
}

/// The lower bound is that of squared_distance, arranged for fused multiply-adds.
static __global__ void __launch_bounds__(kResidentThreads, 2)
    mask_pairs(const ProductArguments job) {
  const uint32_t first_row = blockIdx.y * kResidentTile;
  multiply_tiles(job, [&](uint32_t column, const TileSums& sums) {
    CodeTerms rows[kThreadRows];
#pragma unroll
    for (unsigned i = 0; i < kThreadRows; ++i) {
      const CodeTerms row = reaching_terms(job.rows, first_row + tile_row(i));
      rows[i] = {2 * row.scale, 2 * row.norm, 2 * row.error,
                 row.square - job.reach - 2 * kSquareUnderflow};
    }
    unsigned bits[kThreadRows] = {};
#pragma unroll
    for (unsigned j = 0; j < kThreadColumns; ++j) {
      const CodeTerms other = reaching_terms(job.columns, column + j);
#pragma unroll
      for (unsigned i = 0; i < kThreadRows; ++i) {
        const float slack =
            fmaf(rows[i].norm, other.error, fmaf(rows[i].error, other.norm, -other.square));
        const float most = fmaf(static_cast<float>(sums[i][j]) * other.scale, rows[i].scale, slack);
        if (!(most < rows[i].square)) bits[i] |= 1U << j;  // a NaN bounds nothing
      }
    }
    const auto real = static_cast<unsigned>(real_rows(job.columns.count(), column / kBlockRows) >>
                                            column % kBlockRows);
    auto* masks =
        static_cast<RowMask*>(job.results) + size_t{column / kBlockRows} * job.rows.count();
#pragma unroll
    for (unsigned i = 0; i < kThreadRows; ++i) {
      const uint32_t row = first_row + tile_row(i);
      if (row < job.rows.count())
        reinterpret_cast<uint16_t*>(masks + row)[quad_lane()] = bits[i] & real;
    }
  });
}

static __global__ void __launch_bounds__(kResidentThreads, 2)
    guess_nearest(const ProductArguments job) {
  const uint32_t first_row = blockIdx.y * kResidentTile;
  float factors[kThreadRows];
  Guess best[kThreadRows];
#pragma unroll
  for (unsigned i = 0; i < kThreadRows; ++i) {
    factors[i] = -2 * job.rows.codes.terms[job.rows.first + first_row + tile_row(i)].scale;
    best[i] = {INFINITY, 0};
  }
  multiply_tiles(job, [&](uint32_t column, const TileSums& sums) {
#pragma unroll
    for (unsigned j = 0; j < kThreadColumns; ++j) {
      const CodeTerms other = job.columns.codes.terms[job.columns.first + column + j];
#pragma unroll
      for (unsigned i = 0; i < kThreadRows; ++i) {
        const float estimate =
            fmaf(static_cast<float>(sums[i][j]) * other.scale, factors[i], other.square);
        if (estimate < best[i].estimate) best[i] = {estimate, column + j};
      }
    }
  });
  auto* guesses = static_cast<Guess*>(job.results) +
                  size_t{blockIdx.x} * job.rows.count() * kRowGuesses +
                  team_column() / kThreadColumns + quad_lane();
#pragma unroll
  for (unsigned i = 0; i < kThreadRows; ++i) {
    const uint32_t row = first_row + tile_row(i);
    if (row < job.rows.count()) guesses[size_t{row} * kRowGuesses] = best[i];
  }
}

}  // namespace akin::kernels::gpu::resident
