// The engine's settings for malloc, which a benchmark of its work needs too.
#pragma once

#include <malloc.h>

namespace akin::engine {

/// Left to itself, malloc raises these to 32 and 64 MB, which each thread's arena may then keep.
inline void tune_allocator() {
  constexpr int kMappedBytes = 4 << 20;
  mallopt(M_MMAP_THRESHOLD, kMappedBytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kMappedBytes);
}

}  // namespace akin::engine
