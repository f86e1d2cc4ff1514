// The worker's part in the shared cache: it creates the cache, so that this outlives any engine,
// and keeps it within its limit. Nothing here calls the server or throws.
#pragma once

#include "src/protocol/cache/shared_cache.h"
#include "src/protocol/messages.h"

namespace akin::pg {

class CacheKeeper {
 public:
  /// Creates the cache unless it exists. Returns null, or why it could not.
  const char* open(const protocol::Limits& limits);
  /// Frees its memory, although idle backends still map it, and tells them to look for another.
  void close();

  int file() const { return cache_->file(); }
  void set_limits(const protocol::Limits& limits);

  /// Evicts what is forgotten or over the limit, and makes huge pages. Returns whether there is
  /// more to do at once.
  bool maintain();

  /// Takes back what the engine held. If it was killed for lack of memory, that includes the cache.
  void engine_ended(int wait_status);

 private:
  std::optional<protocol::SharedCache> cache_;
  uint64_t oom_kills_ = 0;  // before the engine started
  std::string failure_;
};

}  // namespace akin::pg
