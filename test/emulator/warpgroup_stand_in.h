// Stands in for kernels/gpu/simt/warpgroup.cuh. Each warp multiplies its own strip, with the
// portable filter's code, so the emulator covers all of the wide filter but the instruction itself.
#pragma once

#include "kernels/gpu/simt/fragments.cuh"

namespace akin::kernels::gpu {

inline uint4* dynamic_shared_memory() {
  static uint4 memory[kWideTileBytes / sizeof(uint4)];
  return memory;
}

inline void publish_to_tensor_cores() {}
inline void prefetch_to_l2(const std::byte* /*from*/, uint32_t /*bytes*/) {}

template <unsigned kQueries>
void multiply_in_warpgroup(RowFragments& rows, const uint4* queries, int (&sums)[kQueries / 2]) {
  for (unsigned tile = 0; tile < kQueries / kManyQueries; ++tile) {
    const auto code_at = [&](unsigned query, unsigned step) {
      return reinterpret_cast<const int*>(
          queries)[query_word(tile * kManyQueries + query, step, kQueries)];
    };
    multiply_chunk(rows, kManyQueries, code_at, &sums[size_t{tile} * kManySums]);
  }
}

}  // namespace akin::kernels::gpu
