// The segment cache in shared memory, as backends and the worker use it. Segments never change, so
// nothing is ever invalidated, and two processes that write the same page write the same bytes.
// It is filled by the page, and evicts whole segments, the least recently used first.
//
// Nobody depends on another process here. Reading takes no lock, and whoever cannot get the lock in
// time, or finds everything pinned, does without the cache. Nothing but the constructor throws.
#pragma once

#include "src/protocol/cache/arena.h"

namespace akin::protocol {

/// How hard a caller tries to get something into the cache.
struct Admission {
  Tick horizon = 0;  ///< segments that were last used before this are evicted freely
  /// Others are evicted too, but each puts the cache in a debt that misses must pay off before the
  /// next. So a new working set gets in, while one that is too large does not thrash.
  bool on_credit = false;
  double patience_ms = 0;  ///< for the lock
};

class SharedCache {
 public:
  /// Keeps a segment from being evicted. It must not outlive its cache.
  class Pin {
   public:
    Pin() = default;
    Pin(Pin&& other) noexcept : slot_(std::exchange(other.slot_, nullptr)) {}
    Pin& operator=(Pin&& other) noexcept {
      std::swap(slot_, other.slot_);
      return *this;
    }
    ~Pin() {
      if (slot_ != nullptr) --slot_->state;
    }

    explicit operator bool() const { return slot_ != nullptr; }
    const CacheSlot* operator->() const { return slot_; }

   private:
    friend SharedCache;
    CacheSlot* slot_ = nullptr;
  };

  /// `file` is from Arena::create.
  explicit SharedCache(Descriptor file);

  int file() const { return file_.get(); }
  const Arena& arena() const { return arena_; }
  /// How many bytes of segments it may hold beside the engine's jobs.
  uint64_t capacity() const { return capacity_beside(arena_.engine().reserved); }

  /// Empty if the cache has no part of the segment.
  Pin find(const SegmentId& id) const;
  /// Counts as a use of the segment.
  void touch(const Pin& pin, Tick now) const { arena_.touch(pin.slot_ - table_.slots, now); }

  bool has(const Pin& pin, size_t offset, size_t bytes) const;
  /// Only what has() confirms may be read, since reading a hole would fill it.
  Bytes contents(const Pin& pin) const { return arena_.bytes_at(pin->offset, pin->bytes); }

  /// Reports a miss, and evicts for it as far as is allowed. Returns whether so many bytes now fit.
  bool make_room(uint64_t bytes, const Admission& admission);

  /// Finds the segment, or adds it with nothing present. Empty if that is not possible just now.
  Pin add(const SegmentId& id, uint32_t bytes, const Admission& admission);

  /// Makes whole pages present, or the end of the segment. False if they do not fit.
  bool write(const Pin& pin, size_t offset, Bytes bytes);

  /// Marks a segment that nobody will ask for again. It is the first to be evicted.
  void forget(const SegmentId& id);

  /// Evicts forgotten segments, and then others until the rest fit beside `reserved` bytes.
  void trim(uint64_t reserved);

  /// Turns ranges that are wholly present into huge pages, which scans read a tenth faster, and
  /// which a new backend maps in one fault. Returns whether it ran out of time before the last.
  bool make_huge_pages(double most_ms);

 private:
  class Lock;

  Pin pin(uint32_t slot) const;
  bool is_present(uint64_t offset, uint64_t bytes) const;
  uint64_t capacity_beside(uint64_t reserved) const;
  bool fits(uint64_t bytes, uint64_t capacity) const;
  bool may_borrow(const Admission& admission) const;
  bool is_evictable(uint32_t slot) const;
  std::optional<uint32_t> least_recently_used() const;
  bool evict_one(const Admission& admission);
  bool evict(uint32_t number);

  Descriptor file_;
  Arena arena_;
  CacheTable& table_;
};

}  // namespace akin::protocol
