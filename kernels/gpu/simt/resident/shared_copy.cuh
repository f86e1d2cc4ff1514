// Copies into and out of shared memory, by cp.async and ldmatrix where the GPU has them.
#pragma once

#include "kernels/gpu/simt/vendor.cuh"

namespace akin::kernels::gpu::resident {

/// Runs beside the thread's other work, or else is done by the time that it returns.
__device__ inline void start_copy(int4* to, const int4* from) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
#else
  *to = *from;
#endif
}

/// Makes a batch of the thread's copies since the last call.
__device__ inline void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits for all the thread's batches but the last kPending.
template <unsigned kPending>
__device__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
}

/// Of four matrices of eight rows, lane 4g + t of a warp gets word t of each one's row g.
/// row_at(matrix, row) says where a row is.
template <class RowAt>
__device__ void load_matrices(int (&words)[4], RowAt row_at) {
  const unsigned lane = wave_lane();
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(row_at(lane / 8, lane % 8)));
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(address));
#else
  for (unsigned matrix = 0; matrix < 4; ++matrix)
    words[matrix] = reinterpret_cast<const int*>(row_at(matrix, lane / 4))[lane % 4];
#endif
}

}  // namespace akin::kernels::gpu::resident
