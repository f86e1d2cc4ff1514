// The strips of a block that hold a wanted row. The CPU neither reads nor prefetches the others.
#pragma once

#include <array>

#include "kernels/codes.h"

/// GCC drops a call that does nothing but prefetch, unless the callee is inlined first.
#define AKIN_INLINE_LAMBDA __attribute__((always_inline))

namespace akin::kernels::cpu {

inline constexpr size_t kCacheLine = 64;
static_assert(kCacheLine == size_t{kStripRows} * kStepDims);

struct Strips {
  Strips() = default;

  AKIN_PORTABLE Strips(const std::byte* of_block, RowMask rows) : block(of_block) {
    for (uint32_t first = 0; first < kBlockRows; first += kStripRows) {
      first_rows[count] = first;
      count += (rows >> first & real_rows(kStripRows, 0)) != 0 ? 1 : 0;
    }
  }

  bool whole() const { return count == kBlockStrips; }

  /// Requests the strips' lines of the step, or of the header's array, at this offset.
  AKIN_PORTABLE void prefetch(size_t offset) const {
#pragma GCC unroll 4
    for (uint32_t i = 0; i < kBlockStrips; ++i) {
      if (i < count) __builtin_prefetch(block + offset + size_t{first_rows[i]} * kStepDims);
    }
  }

  AKIN_PORTABLE void prefetch_header() const {
    for (size_t at = 0; at < sizeof(BlockHeader); at += sizeof(BlockHeader::scale)) prefetch(at);
  }

  const std::byte* block = nullptr;
  uint32_t count = 0;
  std::array<uint32_t, kBlockStrips> first_rows = {};  ///< of the first `count` strips, ascending
};

}  // namespace akin::kernels::cpu
