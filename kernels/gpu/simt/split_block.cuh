// How a block of an index lies on a CUDA or HIP device. It has the size and the header of
// kernels/codes.h, but its codes are split into two planes: their high four bits, and their low
// four. The high plane alone gives a looser bound, which rules out most rows for half the traffic.
//
// A plane holds chunk after chunk, a chunk row after row, and a row's 64 bytes are a load for each
// thread of a quad. Word j of thread t holds the chunk's steps 8j + t and 8j + 4 + t, the first in
// the upper half of each byte: just what that thread gives to the j-th tensor-core instruction.
// The steps after the last whole chunk, the tail, stay as and where they were.
#pragma once

#include "kernels/gpu/scan_launches.h"
#include "kernels/gpu/simt/product.cuh"

namespace akin::kernels::gpu {

inline constexpr unsigned kUpperNibbles = 0xF0F0F0F0U;
inline constexpr unsigned kLowerNibbles = 0x0F0F0F0FU;
/// The words of one load, and so the instructions for one chunk.
inline constexpr unsigned kChunkWords = 4;
inline constexpr unsigned kChunkLoads = kBlockRows * kQuadThreads;
/// A team's quads take neighbouring rows.
inline constexpr unsigned kTeamQuads = kTeamThreads / kQuadThreads;

__device__ inline unsigned team_quad() {
  return team_lane() / kQuadThreads;
}

/// The step, within a chunk, in the upper or the lower nibbles of this thread's word.
__device__ inline unsigned step_of(unsigned word, unsigned is_lower) {
  return (2 * word + is_lower) * kQuadThreads + quad_lane();
}

__device__ inline unsigned word_of(const uint4& words, unsigned which) {
  return which == 0 ? words.x : which == 1 ? words.y : which == 2 ? words.z : words.w;
}

/// Swaps the lower nibbles of the first word with the upper nibbles of the second. That turns two
/// steps into their two planes, and back. With a mask of zero, it changes nothing.
__device__ inline void transpose_nibbles(unsigned& first, unsigned& second,
                                         unsigned mask = kLowerNibbles) {
  const unsigned uppers = (first & ~mask) | (second >> 4 & mask);
  second = (second & ~(mask << 4)) | (first << 4 & mask << 4);
  first = uppers;
}

class SplitBlock {
 public:
  __device__ SplitBlock(const std::byte* block, uint32_t dims)
      : codes_(reinterpret_cast<const uint4*>(block + sizeof(BlockHeader))),
        steps_(steps_for(dims)) {}

  __device__ uint32_t steps() const { return steps_; }
  __device__ uint32_t whole_chunks() const { return steps_ / kChunkSteps; }

  /// A row's loads in a plane, one for each thread of a quad.
  __device__ const uint4* high(uint32_t chunk, unsigned row) const {
    return codes_ + (chunk * kChunkLoads + row * kQuadThreads);
  }
  __device__ const uint4* low(uint32_t chunk, unsigned row) const {
    return high(whole_chunks() + chunk, row);
  }

  /// A step that is not split. It is zero past the last.
  __device__ unsigned plain(uint32_t step, unsigned row) const {
    const auto* words = reinterpret_cast<const unsigned*>(codes_);
    return step < steps_ ? __ldg(words + (step * kBlockRows + row)) : 0;
  }

 private:
  const uint4* codes_;
  uint32_t steps_;
};

}  // namespace akin::kernels::gpu
