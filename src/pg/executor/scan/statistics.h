// What a search did, for EXPLAIN ANALYZE. It is plain data, so parallel workers can share it.
#pragma once

#include "src/pg/server.h"

namespace akin::pg {

struct Timing {
  double transfer_ms = 0;
  double kernel_ms = 0;

  Timing& operator+=(const Timing& other) {
    transfer_ms += other.transfer_ms;
    kernel_ms += other.kernel_ms;
    return *this;
  }
};

struct SearchStatistics {
  char device[512] = "";    ///< the engine's devices, if it scored anything
  char fallback[256] = "";  ///< why the backend scored what the engine might have
  uint64 scored = 0;
  uint64 reranked = 0;
  double recall = 1;   ///< that was aimed at, if any round was approximate
  uint64 batches = 0;  ///< of a join's searches
  Timing timing;

  void fall_back(const char* reason) { strlcpy(fallback, reason, sizeof fallback); }
  void add(const SearchStatistics& other);
  void explain(ExplainState* output, bool hides_rows) const;
};

}  // namespace akin::pg
