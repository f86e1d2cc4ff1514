// The shared memory of the segment cache: one sparse file that the worker creates, and that the
// engine and each backend map once. This is its layout; shared_cache.h has what is done with it.
//
// Each segment has a contiguous range of the file, in which only the pages that someone has read
// from the index are present and take memory. Every process maps those ranges read-only.
#pragma once

#include <atomic>

#include "src/core/segment/segment.h"
#include "src/protocol/cache/free_space.h"
#include "src/protocol/channel.h"

namespace akin::protocol {

/// Milliseconds on a clock that all processes share.
using Tick = int64_t;
Tick current_tick();

/// The unit in which segments are present: the kernel's page.
extern const size_t page_bytes;
inline constexpr size_t kHugePageBytes = size_t{2} << 20;

/// Rounds up.
inline uint64_t whole_pages(uint64_t bytes) {
  return (bytes + page_bytes - 1) & ~(page_bytes - 1);
}

struct SegmentIdHash {
  uint64_t operator()(const SegmentId& id) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;  // as in Fibonacci hashing
    uint64_t hash = 0;
    for (const uint32_t word : id) hash = (hash ^ word) * kGoldenRatio;
    return hash ^ hash >> 32;
  }
};

/// A segment in the cache. Its plain fields are fixed while it is live, and may be read under a
/// pin.
struct alignas(64) CacheSlot {
  static constexpr uint32_t kLive = uint32_t{1} << 31;

  std::atomic<uint32_t> state;    ///< kLive, plus the count of backends' pins
  std::atomic<uint32_t> present;  ///< the bytes of its pages that are
  std::atomic<bool> forgotten;
  uint32_t bytes;
  uint64_t offset;
  SegmentId id;

  bool is_live() const { return (state & kLive) != 0; }
  bool is_complete() const { return present >= bytes; }
};

/// The only part that the engine can write. Whatever is in it can only change what is evicted.
struct alignas(1 << 16) EngineArea {    // a multiple of any processor's pages
  std::atomic<uint64_t> reserved;       ///< bytes of the cache's capacity that jobs have taken
  std::atomic<uint64_t> peak_reserved;  ///< since the worker last looked
  /// Apart from the backends' pins, so that the worker can drop them if the engine dies.
  std::atomic<uint32_t> pins[kCacheSlots];
  std::atomic<Tick> last_used[kCacheSlots];
};

struct CacheTable {
  /// A bucket is one cache line, and is half full on average when all slots are taken.
  static constexpr size_t kWays = 16;
  static constexpr size_t kBuckets = 2 * size_t{kCacheSlots} / kWays;

  uint64_t magic;
  std::atomic<uint64_t> capacity;
  std::atomic<bool> closed;  ///< its worker has gone

  alignas(64) std::atomic<uint64_t> used;  ///< the bytes of pages that are present or being written
  std::atomic<int64_t> debt;               ///< see Admission
  std::atomic<Tick> oldest_use;            ///< of any segment, when an eviction was last considered
  std::atomic<bool> grown;                 ///< since huge pages were last made

  /// Held to add or evict a segment. Lookups need no lock, and the engine never takes it.
  std::atomic<bool> locked;
  std::atomic<uint32_t> slot_end;    ///< no slot from here on has ever been live
  std::atomic<uint64_t> offset_end;  ///< likewise
  uint32_t live_slots;
  uint32_t first_free_slot;  ///< or one before it
  FreeSpace free_space;

  /// A set-associative hash table. A way is zero, or has a slot's number under a tag from its id.
  alignas(64) std::atomic<uint32_t> buckets[kBuckets][kWays];
  CacheSlot slots[kCacheSlots];
};

class Arena {
 public:
  enum class Role { kServer, kEngine };

  /// A new file, with ranges for segments of so many bytes together. Throws on failure.
  static Descriptor create(uint64_t address_space);

  /// Throws if the file cannot be mapped, or is not an arena of this version.
  Arena(int file, Role role);

  EngineArea& engine() const { return *reinterpret_cast<EngineArea*>(base_); }
  CacheTable& table() const { return *reinterpret_cast<CacheTable*>(base_ + sizeof(EngineArea)); }
  /// A bit for each page of the file, which is set once the page is present.
  std::atomic<uint64_t>* page_bits() const {
    return reinterpret_cast<std::atomic<uint64_t>*>(&table() + 1);
  }
  /// Whether the huge page at this offset has been made.
  std::atomic<bool>& is_huge(uint64_t offset) const { return huge_[offset / kHugePageBytes]; }
  /// Of all that comes before the segments.
  size_t table_bytes() const { return table_bytes_; }
  Bytes bytes_at(uint64_t offset, size_t bytes) const { return {base_ + offset, bytes}; }

  /// The ways in which a segment may be listed, and the entry that lists it.
  std::span<std::atomic<uint32_t>> bucket_of(const SegmentId& id) const {
    return table().buckets[SegmentIdHash()(id) % CacheTable::kBuckets];
  }
  static uint32_t way_for(const SegmentId& id, uint32_t slot) {
    return static_cast<uint32_t>(SegmentIdHash()(id) / CacheTable::kBuckets | 1) * kCacheSlots +
           slot;
  }

  /// Calls `take` with each slot that may hold the segment, until that returns true.
  template <class Take>
  void look_up(const SegmentId& id, Take take) const {
    const uint32_t tag = way_for(id, 0);
    for (const std::atomic<uint32_t>& way : bucket_of(id)) {
      const uint32_t slot = way.load(std::memory_order_acquire) ^ tag;
      if (slot < kCacheSlots && take(slot)) return;
    }
  }

  /// Writes only if the time has changed, so that busy slots' lines stay in every core's cache.
  void touch(uint32_t slot, Tick now) const {
    std::atomic<Tick>& last = engine().last_used[slot];
    if (last.load(std::memory_order_relaxed) < now) last.store(now, std::memory_order_relaxed);
  }

 private:
  Storage mapping_;
  std::byte* base_ = nullptr;
  std::atomic<bool>* huge_ = nullptr;
  size_t table_bytes_ = 0;
};

}  // namespace akin::protocol
