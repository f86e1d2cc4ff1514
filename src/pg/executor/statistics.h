// What a search did, for EXPLAIN ANALYZE. It is plain data, so parallel workers can share it.
#pragma once

#include "src/core/search.h"
#include "src/pg/server.h"

namespace akin::pg {

struct SearchStatistics {
  char device[512] = "";    ///< the engine's devices, if it scored anything
  char fallback[256] = "";  ///< why the backend scored what the engine might have
  uint64 scored = 0;
  uint64 reranked = 0;
  uint64 batches = 0;  ///< of a join's searches
  Timing timing;

  void fall_back(const char* reason) { strlcpy(fallback, reason, sizeof fallback); }
  void add(const SearchStatistics& other);
  void explain(ExplainState* output) const;
};

}  // namespace akin::pg
