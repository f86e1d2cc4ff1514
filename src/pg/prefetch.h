// A pass over large values waits on memory: pages lie scattered in the shared buffers, and fill
// from their ends, so the processor cannot predict the reads.
#pragma once

#include "src/pg/server.h"

extern "C" {
#include <storage/bufmgr.h>
}

namespace akin::pg {

/// Asks for a pinned page to be brought into the processor's cache.
inline void prefetch_page(Buffer buffer) {
  constexpr int kCacheLine = 64;
  const char* page = BufferGetPage(buffer);
  for (int offset = 0; offset < BLCKSZ; offset += kCacheLine)
    __builtin_prefetch(page + offset, 0, 2);
}

}  // namespace akin::pg
