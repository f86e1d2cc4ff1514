// All that differs between GPU vendors. The rest of this folder is written against these names and
// CUDA's runtime.
#pragma once

#include <cuda_runtime.h>

#if __CUDA_ARCH__ >= 800 || defined(AKIN_EMULATOR)
#define AKIN_TENSOR_CORES
#endif

namespace akin::kernels::gpu {

/// The threads that exchange values: a warp.
inline constexpr unsigned kTeamThreads = 32;
inline constexpr unsigned kWholeTeam = 0xFFFFFFFFU;

__device__ inline unsigned team_lane() {
  return threadIdx.x % kTeamThreads;
}

// The whole team must call these four.

template <class T>
__device__ T shuffle(T value, unsigned from_lane) {
  return __shfl_sync(kWholeTeam, value, from_lane);
}

template <class T>
__device__ T shuffle_up(T value) {
  return __shfl_up_sync(kWholeTeam, value, 1);
}

template <class T>
__device__ T shuffle_xor(T value, unsigned distance) {
  return __shfl_xor_sync(kWholeTeam, value, distance);
}

__device__ inline void synchronise_team() {
  __syncwarp();
}

/// Adds the products of four rows' bytes with those of `code` to four sums.
__device__ inline void add_dots(const int4& rows, int code, int* sums) {
  sums[0] = __dp4a(rows.x, code, sums[0]);
  sums[1] = __dp4a(rows.y, code, sums[1]);
  sums[2] = __dp4a(rows.z, code, sums[2]);
  sums[3] = __dp4a(rows.w, code, sums[3]);
}

#if __CUDA_ARCH__ >= 800
/// c += a b, in int8, with the operands spread over the team as PTX lays down for this shape.
__device__ inline void mma_16x8x32(const int (&a)[4], int b0, int b1, int& c0, int& c1, int& c2,
                                   int& c3) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+r"(c0), "+r"(c1), "+r"(c2), "+r"(c3)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
#endif

}  // namespace akin::kernels::gpu
