// The int8 product of one block of rows with a tile of 32 queries, by a team of 32 threads.
//
// A thread ends up with the sums of four queries and sixteen rows. That is how tensor cores deal
// out their results, given that a thread loads four neighbouring rows at once; so the operands come
// straight from the blocks, with no staging. Without tensor cores, a thread computes its own share.
#pragma once

#include "kernels/gpu/launches.h"
#include "kernels/gpu/simt/vendor.cuh"

namespace akin::kernels::gpu {

/// A warp, or half of a wider wave.
inline constexpr unsigned kTeamThreads = 32;
inline constexpr unsigned kShareQueries = 4;
inline constexpr unsigned kShareRows = 16;
/// Neighbouring threads that hold the same queries.
inline constexpr unsigned kQuadThreads = 4;

__device__ inline unsigned team_lane() {
  return threadIdx.x % kTeamThreads;
}

__device__ inline unsigned quad_lane() {
  return threadIdx.x % kQuadThreads;
}

/// Adds the products of four rows' bytes with those of `code` to four sums.
__device__ inline void add_dots(const int4& rows, int code, int* sums) {
  sums[0] = dot4(rows.x, code, sums[0]);
  sums[1] = dot4(rows.y, code, sums[1]);
  sums[2] = dot4(rows.z, code, sums[2]);
  sums[3] = dot4(rows.w, code, sums[3]);
}

/// Which of the tile's queries, and which of the block's rows, a thread's i-th is.
__device__ inline unsigned share_query(unsigned i) {
  return team_lane() / kQuadThreads + 8 * i;
}

__device__ inline unsigned share_row(unsigned i) {
  return team_lane() % kQuadThreads * 8 + i % 8 + i / 8 * 32;
}

struct Share {
  int sums[kShareQueries][kShareRows];
};

/// `queries` are the codes of the thread's own four. The whole team must call it.
__device__ inline Share multiply(const std::byte* block, uint32_t dims,
                                 const int* const (&queries)[kShareQueries]) {
  constexpr unsigned kStepLoads = kStepBytes / sizeof(int4);
  const auto* rows = reinterpret_cast<const int4*>(block + sizeof(BlockHeader));
  const uint32_t steps = steps_for(dims);
  Share share = {};
#ifdef AKIN_TENSOR_CORES
  // One instruction takes eight steps: this thread brings two of them.
#pragma unroll 2
  for (uint32_t first = team_lane() % kQuadThreads; first < (steps + 7) / 8 * 8; first += 8) {
    int codes[2][kShareQueries] = {};
    int four[2][8] = {};
#pragma unroll
    for (unsigned i = 0; i < 2; ++i) {
      const uint32_t step = first + 4 * i;
      if (step >= steps) continue;
#pragma unroll
      for (unsigned query = 0; query < kShareQueries; ++query)
        codes[i][query] = __ldg(queries[query] + step);
#pragma unroll
      for (unsigned half = 0; half < 2; ++half) {
        const int4 loaded = __ldg(rows + step * kStepLoads + 8 * half + team_lane() / kQuadThreads);
        four[i][4 * half] = loaded.x;
        four[i][4 * half + 1] = loaded.y;
        four[i][4 * half + 2] = loaded.z;
        four[i][4 * half + 3] = loaded.w;
      }
    }
#pragma unroll
    for (unsigned query = 0; query < kShareQueries; query += 2) {
      const int a[] = {codes[0][query], codes[0][query + 1], codes[1][query], codes[1][query + 1]};
#pragma unroll
      for (unsigned j = 0; j < 8; ++j) {
        const unsigned row = j / 4 * 8 + j % 4;
        mma_16x8x32(a, four[0][j], four[1][j], share.sums[query][row], share.sums[query][row + 4],
                    share.sums[query + 1][row], share.sums[query + 1][row + 4]);
      }
    }
  }
#else
  for (uint32_t step = 0; step < steps; ++step) {
#pragma unroll
    for (unsigned row = 0; row < kShareRows; row += 4) {
      const int4 four = __ldg(rows + step * kStepLoads + share_row(row) / 4);
#pragma unroll
      for (unsigned query = 0; query < kShareQueries; ++query) {
        add_dots(four, __ldg(queries[query] + step), &share.sums[query][row]);
      }
    }
  }
#endif
  return share;
}

/// Combines a value over the threads of a quad. The whole wave must call it.
template <class Combine>
__device__ unsigned over_quad(unsigned value, Combine combine) {
  value = combine(value, shuffle_xor(value, 1));
  return combine(value, shuffle_xor(value, 2));
}

}  // namespace akin::kernels::gpu
