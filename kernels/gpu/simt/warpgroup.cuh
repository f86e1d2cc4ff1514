// Hopper's warpgroup product (wgmma), through CuTe. The emulator has a stand-in of the same name.
#pragma once

#include <cute/tensor.hpp>
// This one needs the first.
#include <cute/arch/copy_sm90_tma.hpp>

#include "kernels/gpu/simt/fragments.cuh"

namespace akin::kernels::gpu {

__device__ inline uint4* dynamic_shared_memory() {
  extern __shared__ __align__(128) uint4 memory[];
  return memory;
}

/// Lets the tensor cores see what this thread has stored in shared memory, after the next barrier.
__device__ inline void publish_to_tensor_cores() {
  cute::tma_store_fence();
}

__device__ inline void prefetch_to_l2(const std::byte* from, uint32_t bytes) {
  cute::SM90_BULK_COPY_G2S::PREFETCH::copy(from, static_cast<int32_t>(bytes));
}

/// Adds a chunk's products of a block, from four warps' registers, with a tile of queries
/// in shared memory. The sums are dealt out as by multiply_chunk, one fragment after another.
template <unsigned kQueries>
__device__ void multiply_in_warpgroup(RowFragments& rows, const uint4* queries,
                                      int (&sums)[kQueries / 2]) {
  using namespace cute;
  using Instruction = std::conditional_t<kQueries == kWideQueries, SM90_64x256x32_S32S8S8_RS_TN,
                                         SM90_64x128x32_S32S8S8_RS_TN>;
  using Dims = Int<kChunkSteps * kStepDims>;
  constexpr auto kQueryLayout =
      tile_to_shape(GMMA::Layout_K_INTER_Atom<int8_t>{}, Shape<Int<kQueries>, Dims>{});
  static_assert(kQueryLayout(9, 20) == (kQueries + 9) * sizeof(uint4) + 4, "as query_word has it");

  auto product = make_tiled_mma(Instruction{});
  auto a = make_tensor(make_rmem_ptr<int8_t>(&rows),
                       partition_shape_A(product, Shape<Int<kBlockRows>, Dims>{}));
  auto b = product.get_slice(0).partition_fragment_B(
      make_tensor(make_smem_ptr<int8_t>(queries), kQueryLayout));
  auto c = make_tensor(make_rmem_ptr(sums),
                       partition_shape_C(product, Shape<Int<kBlockRows>, Int<kQueries>>{}));
  warpgroup_fence_operand(a);
  warpgroup_fence_operand(c);
  warpgroup_arrive();
  gemm(product, a, b, c);
  warpgroup_commit_batch();
  warpgroup_wait<0>();
  warpgroup_fence_operand(c);
}

}  // namespace akin::kernels::gpu
