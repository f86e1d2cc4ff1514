// Byte ranges of a store's segments: in place from the shared cache, which a miss fills if it has
// room, and otherwise copied from the store into this backend's scratch memory. So one path serves
// an index that is resident, one that is cold, and one that is larger than memory.
//
// The server's errors leave it as exceptions. A backend has one reader at a time, and must not call
// the server directly while it does.
#pragma once

#include "src/pg/offload/segment_store.h"
#include "src/protocol/cache/shared_cache.h"

namespace akin::pg {

class CachedReader final : public SegmentReader {
 public:
  /// It appends the segments that it finds gone to `gone`.
  CachedReader(SegmentStore& store, std::vector<uint32_t>& gone, size_t searches = 1);
  CachedReader(const CachedReader&) = delete;
  CachedReader& operator=(const CachedReader&) = delete;
  ~CachedReader();

  const std::byte* read(uint32_t segment, size_t offset, size_t bytes) override;
  bool is_full() const override;
  void release() override;

  /// Puts a whole segment in the shared cache, if evicting what was last used before `horizon`
  /// makes room for it. Returns whether it is there.
  bool load(uint32_t segment, protocol::Tick horizon);
  /// Whether the whole segment is in the shared cache.
  bool is_cached(uint32_t segment);

  /// From now on, read() leaves the cache as it is.
  void stop_admitting() { admits_ = false; }

  /// The time that reading from the store has taken.
  double store_ms() const { return store_ms_; }

 private:
  using Pin = protocol::SharedCache::Pin;

  Pin& pin_of(uint32_t segment);
  bool fill(uint32_t segment, size_t offset, size_t bytes, const protocol::Admission& admission);
  bool read_store(uint32_t segment, size_t offset, std::span<std::byte> to, bool once);

  SegmentStore& store_;
  std::vector<uint32_t>& gone_;
  size_t batch_bytes_;
  size_t read_bytes_ = 0;         // since the last release
  protocol::SharedCache* cache_;  // null if there is none
  protocol::Tick now_ = protocol::current_tick();
  bool expects_cache_ = false;  // the next search will most likely find one
  bool admits_ = true;
  double store_ms_ = 0;
};

}  // namespace akin::pg
