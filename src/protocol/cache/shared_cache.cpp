#include "src/protocol/cache/shared_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cassert>

#include "kernels/stopwatch.h"

namespace akin::protocol {
namespace {

/// Evicting a byte, caching another and mapping it cost about twice as much as a miss. So at this
/// price, an index that is too large loses some percent of its time to evictions.
constexpr int64_t kMissesPerEviction = 32;
/// About as long as it takes to evict a small segment.
constexpr useconds_t kLockPollUs = 50;
/// Several times as long as anyone who is not stopped holds the lock.
constexpr double kUpkeepPatienceMs = 50;
constexpr uint64_t kWordBits = 64;
/// MADV_COLLAPSE, from Linux 6.1 on. Unlike MADV_HUGEPAGE, it needs no setting for shared memory.
constexpr int kCollapse = 25;

/// Calls visit(word, mask) for the bits of the pages that a range of the file touches.
template <class Visit>
void for_each_word(const Arena& arena, uint64_t offset, uint64_t bytes, Visit visit) {
  const int shift = std::countr_zero(page_bytes);
  const uint64_t end = whole_pages(offset + bytes) >> shift;
  for (uint64_t page = offset >> shift; page < end;) {
    const uint64_t count = std::min(end - page, kWordBits - page % kWordBits);
    visit(arena.page_bits()[page / kWordBits], ~uint64_t{0} >> (kWordBits - count)
                                                                   << page % kWordBits);
    page += count;
  }
}

}  // namespace

/// Only the server's processes take it, and they call nothing that could end them meanwhile. If one
/// is killed all the same, the server resets, and this cache goes.
class SharedCache::Lock {
 public:
  Lock(CacheTable& table, double patience_ms) : table_(table) {
    for (const kernels::Stopwatch waited;; usleep(kLockPollUs)) {
      held_ = !table_.locked.exchange(true);
      if (held_ || waited.ms() >= patience_ms) return;
    }
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    if (held_) table_.locked = false;
  }

  explicit operator bool() const { return held_; }

 private:
  CacheTable& table_;
  bool held_ = false;
};

SharedCache::SharedCache(Descriptor file)
    : file_(std::move(file)), arena_(file_.get(), Arena::Role::kServer), table_(arena_.table()) {}

SharedCache::Pin SharedCache::pin(uint32_t slot) const {
  Pin pin;
  std::atomic<uint32_t>& state = table_.slots[slot].state;
  // Guessing the usual state spares a read, which would fetch the line only to share it.
  for (uint32_t seen = CacheSlot::kLive; (seen & CacheSlot::kLive) != 0;) {
    if (!state.compare_exchange_weak(seen, seen + 1)) continue;
    pin.slot_ = &table_.slots[slot];
    break;
  }
  return pin;
}

SharedCache::Pin SharedCache::find(const SegmentId& id) const {
  Pin found;
  arena_.look_up(id, [&](uint32_t slot) {
    if (Pin pinned = pin(slot); pinned && pinned->id == id) found = std::move(pinned);
    return static_cast<bool>(found);
  });
  return found;
}

bool SharedCache::has(const Pin& pin, size_t offset, size_t bytes) const {
  assert(offset + bytes <= pin->bytes);
  return pin->is_complete() || is_present(pin->offset + offset, bytes);
}

bool SharedCache::is_present(uint64_t offset, uint64_t bytes) const {
  bool all = true;
  for_each_word(arena_, offset, bytes, [&all](const std::atomic<uint64_t>& word, uint64_t mask) {
    all = all && (word & mask) == mask;
  });
  return all;
}

uint64_t SharedCache::capacity_beside(uint64_t reserved) const {
  const uint64_t capacity = table_.capacity;
  return capacity - std::min(capacity, reserved);
}

/// The kernel's count matters too: it may keep a huge page of which only a part is present.
bool SharedCache::fits(uint64_t bytes, uint64_t capacity) const {
  struct stat status = {};
  return table_.used + bytes <= capacity && fstat(file(), &status) == 0 &&
         static_cast<uint64_t>(status.st_blocks) * S_BLKSIZE + bytes <=
             capacity + arena_.table_bytes();
}

bool SharedCache::may_borrow(const Admission& admission) const {
  return admission.on_credit && table_.debt <= 0;
}

bool SharedCache::make_room(uint64_t bytes, const Admission& admission) {
  const uint64_t needed = whole_pages(bytes);
  if (needed > capacity()) return false;
  if (table_.debt > 0) table_.debt -= static_cast<int64_t>(needed);
  while (!fits(needed, capacity())) {
    // Most misses of an index that is too large end here, with no lock and no look at the slots.
    if (table_.oldest_use >= admission.horizon && !may_borrow(admission)) return false;
    const Lock lock(table_, admission.patience_ms);
    if (!lock || !evict_one(admission)) return false;
  }
  return true;
}

SharedCache::Pin SharedCache::add(const SegmentId& id, uint32_t bytes, const Admission& admission) {
  const Lock lock(table_, admission.patience_ms);
  if (Pin found = find(id); found || !lock) return found;
  const std::span bucket = arena_.bucket_of(id);
  const auto way = std::ranges::find_if(bucket, [](const auto& taken) { return taken == 0; });
  if (way == bucket.end()) return {};
  std::optional<uint64_t> offset;
  while (table_.live_slots == kCacheSlots ||
         !(offset = table_.free_space.take(whole_pages(bytes)))) {
    if (!evict_one(admission)) return {};
  }

  uint32_t& number = table_.first_free_slot;
  while (table_.slots[number].is_live()) ++number;
  CacheSlot& slot = table_.slots[number];
  slot.present = 0;
  slot.forgotten = false;
  slot.bytes = bytes;
  slot.offset = *offset;
  slot.id = id;
  arena_.touch(number, current_tick());
  slot.state = CacheSlot::kLive;
  *way = Arena::way_for(id, number);
  ++table_.live_slots;
  table_.slot_end = std::max<uint32_t>(table_.slot_end, number + 1);
  table_.offset_end = std::max<uint64_t>(table_.offset_end, *offset + whole_pages(bytes));
  return pin(number);
}

bool SharedCache::write(const Pin& pin, size_t offset, Bytes bytes) {
  assert(offset == whole_pages(offset) &&
         (bytes.size() == whole_pages(bytes.size()) || offset + bytes.size() == pin->bytes));
  const uint64_t first = pin->offset + offset;
  // Of the pages for which `visit` returns a bit.
  const auto bytes_of_pages = [&](auto visit) {
    uint64_t pages = 0;
    for_each_word(arena_, first, bytes.size(), [&](std::atomic<uint64_t>& word, uint64_t mask) {
      pages += std::popcount(visit(word, mask) & mask);
    });
    return pages * page_bytes;
  };

  const uint64_t missing = bytes_of_pages([](auto& word, uint64_t /*mask*/) { return ~word; });
  if (missing == 0) return true;
  // The bytes are counted first, so that writers cannot pass the limit together. Unlike a store
  // through a mapping, pwrite fails without a signal when memory runs out.
  const bool written =
      (table_.used += missing) <= capacity() &&
      pwrite(file(), bytes.data(), bytes.size(), first) == static_cast<ssize_t>(bytes.size());
  const uint64_t added =
      written ? bytes_of_pages([](auto& word, uint64_t mask) { return ~word.fetch_or(mask); }) : 0;
  pin.slot_->present += added;
  table_.used -= missing - added;
  table_.grown = true;
  return written;
}

void SharedCache::forget(const SegmentId& id) {
  const Pin found = find(id);
  if (!found) return;
  found.slot_->forgotten = true;
  table_.oldest_use = 0;
}

void SharedCache::trim(uint64_t reserved) {
  // The lock is taken for each segment, so that others get it in between.
  for (uint32_t slot = 0; slot < table_.slot_end; ++slot) {
    if (!table_.slots[slot].forgotten || !is_evictable(slot)) continue;
    const Lock lock(table_, kUpkeepPatienceMs);
    if (!lock) return;
    if (table_.slots[slot].forgotten) evict(slot);
  }
  while (!fits(0, capacity_beside(reserved))) {
    const Lock lock(table_, kUpkeepPatienceMs);
    if (!lock || !evict_one({.horizon = INT64_MAX})) return;
  }
}

bool SharedCache::make_huge_pages(double most_ms) {
  if (!table_.grown.exchange(false)) return false;
  const kernels::Stopwatch working;
  for (uint64_t offset = arena_.table_bytes(); offset + kHugePageBytes <= table_.offset_end;
       offset += kHugePageBytes) {
    if (arena_.is_huge(offset) || !is_present(offset, kHugePageBytes)) continue;
    if (working.ms() > most_ms) return table_.grown = true;
    // The lock keeps evictions away, whose holes this would fill again.
    const Lock lock(table_, kUpkeepPatienceMs);
    if (!lock) return false;
    if (!is_present(offset, kHugePageBytes)) continue;
    // A range for which it fails stays in small pages.
    madvise(const_cast<std::byte*>(arena_.bytes_at(offset, 0).data()), kHugePageBytes, kCollapse);
    arena_.is_huge(offset) = true;
  }
  return false;
}

bool SharedCache::is_evictable(uint32_t slot) const {
  return table_.slots[slot].state == CacheSlot::kLive && arena_.engine().pins[slot] == 0;
}

/// Of those that are not pinned. A forgotten one goes before any other.
std::optional<uint32_t> SharedCache::least_recently_used() const {
  std::optional<uint32_t> oldest;
  const auto& last_used = arena_.engine().last_used;
  for (uint32_t slot = 0; slot < table_.slot_end; ++slot) {
    if (!is_evictable(slot)) continue;
    if (table_.slots[slot].forgotten) return slot;
    if (!oldest || last_used[slot] < last_used[*oldest]) oldest = slot;
  }
  return oldest;
}

/// Needs the lock.
bool SharedCache::evict_one(const Admission& admission) {
  while (const std::optional<uint32_t> victim = least_recently_used()) {
    const CacheSlot& slot = table_.slots[*victim];
    table_.oldest_use = slot.forgotten ? 0 : arena_.engine().last_used[*victim].load();
    const bool is_free = slot.forgotten || arena_.engine().last_used[*victim] < admission.horizon;
    if (!is_free && !may_borrow(admission)) return false;
    if (!evict(*victim)) continue;
    if (!is_free) table_.debt = kMissesPerEviction * slot.present;
    return true;
  }
  return false;
}

/// Needs the lock. False if the segment has just been pinned.
bool SharedCache::evict(uint32_t number) {
  CacheSlot& slot = table_.slots[number];
  uint32_t unpinned = CacheSlot::kLive;
  if (!slot.state.compare_exchange_strong(unpinned, 0)) return false;
  // The engine pins and then reads the state, so one of the two sees the other (as in Dekker's
  // lock).
  if (arena_.engine().pins[number] != 0) {
    slot.state = CacheSlot::kLive;
    return false;
  }
  for (std::atomic<uint32_t>& way : arena_.bucket_of(slot.id)) {
    if (way == Arena::way_for(slot.id, number)) way = 0;
  }
  const uint64_t bytes = whole_pages(slot.bytes);
  fallocate(file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, slot.offset, bytes);
  for_each_word(arena_, slot.offset, bytes,
                [](std::atomic<uint64_t>& word, uint64_t mask) { word &= ~mask; });
  for (uint64_t huge = slot.offset / kHugePageBytes * kHugePageBytes; huge < slot.offset + bytes;
       huge += kHugePageBytes)
    arena_.is_huge(huge) = false;
  table_.free_space.release(slot.offset, bytes);
  table_.used -= slot.present;
  --table_.live_slots;
  table_.first_free_slot = std::min(table_.first_free_slot, number);
  return true;
}

}  // namespace akin::protocol
