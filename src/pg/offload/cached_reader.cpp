#include "src/pg/offload/cached_reader.h"

#include <memory_resource>

#include "kernels/stopwatch.h"
#include "src/core/error.h"
#include "src/pg/boundary.h"
#include "src/pg/worker/attached_cache.h"

namespace akin::pg {
namespace {

using protocol::SharedCache;

constexpr size_t kAlignment = 64;
/// A batch has so much for each search that shares it, up to a limit. It is then still in the
/// processor's cache when it is scanned, and a new backend touches few pages of memory.
constexpr size_t kBatchBytesEach = size_t{192} << 10;
constexpr size_t kMostBatchBytes = size_t{2} << 20;
/// Kept from one search to the next, since new pages cost more than filling them. It has room for
/// the read that ends a batch.
constexpr size_t kScratchBytes = 2 * kMostBatchBytes;
/// A batch that is read in place ends too, after some milliseconds of scanning.
constexpr size_t kBytesBetweenCancels = size_t{64} << 20;
/// The cache is filled through a buffer of at most this size.
constexpr size_t kPieceBytes = size_t{2} << 20;
/// A segment that no search has read for so long is no part of a working set.
constexpr protocol::Tick kIdleMs = 60'000;
/// Loading a segment takes milliseconds, and is worth waiting for another process's eviction.
constexpr double kLoadPatienceMs = 100;

/// What the reader holds. It is static so that a backend that is terminated, and so unwinds
/// nothing, still drops its pins when it exits.
struct Holdings {
  std::shared_ptr<SharedCache> cache;
  std::vector<SharedCache::Pin> pins;  // by the segments' numbers, and all empty between searches
  std::vector<uint32_t> pinned;        // the numbers of those that may not be
  size_t scratch_bytes = 0;
  std::unique_ptr<std::byte[]> buffer = std::make_unique_for_overwrite<std::byte[]>(kScratchBytes);
  std::pmr::monotonic_buffer_resource scratch{buffer.get(), kScratchBytes};
};

std::optional<Holdings> held;

}  // namespace

CachedReader::CachedReader(SegmentStore& store, std::vector<uint32_t>& gone, size_t searches)
    : store_(store),
      gone_(gone),
      batch_bytes_(std::min(searches * kBatchBytesEach, kMostBatchBytes)) {
  const bool is_first = !held;
  if (is_first) held.emplace();
  Assert(held->pinned.empty() && held->cache == nullptr);
  if (held->pins.size() < store.size()) held->pins.resize(store.size());
  held->cache = attached_cache();
  cache_ = held->cache.get();
  expects_cache_ = is_first && cache_ == nullptr;
}

CachedReader::~CachedReader() {
  release();
  held->cache.reset();
}

bool CachedReader::is_full() const {
  return held->scratch_bytes >= batch_bytes_ || read_bytes_ >= kBytesBetweenCancels;
}

void CachedReader::release() {
  for (const uint32_t segment : held->pinned) held->pins[segment] = {};
  held->pinned.clear();
  held->scratch.release();
  held->scratch_bytes = 0;
  read_bytes_ = 0;
}

/// Empty if the cache has no part of the segment. One that it fills is dropped by release().
CachedReader::Pin& CachedReader::pin_of(uint32_t segment) {
  Pin& pin = held->pins[segment];
  if (pin || cache_ == nullptr) return pin;
  held->pinned.push_back(segment);
  pin = cache_->find(store_.segment(segment).id);
  if (pin) cache_->touch(pin, now_);
  return pin;
}

bool CachedReader::read_store(uint32_t segment, size_t offset, std::span<std::byte> to, bool once) {
  if (std::ranges::count(gone_, segment) > 0) return false;
  const kernels::Stopwatch reading;
  const bool exists = store_.read(segment, offset, to, once);
  if (!exists) gone_.push_back(segment);
  store_ms_ += reading.ms();
  return exists;
}

/// Brings the pages of a range into the cache, and returns whether all are there.
bool CachedReader::fill(uint32_t segment, size_t offset, size_t bytes,
                        const protocol::Admission& admission) {
  if (cache_ == nullptr) return false;
  const StoredSegment stored = store_.segment(segment);
  const size_t first = offset & ~(protocol::page_bytes - 1);
  const size_t end = std::min<size_t>(protocol::whole_pages(offset + bytes), stored.bytes);
  Pin& pin = pin_of(segment);
  const size_t absent = protocol::whole_pages(stored.bytes) - (pin ? pin->present.load() : 0);
  if (!cache_->make_room(std::min(end - first, absent), admission)) return false;
  if (!pin) pin = cache_->add(stored.id, stored.bytes, admission);
  if (!pin || pin->bytes != stored.bytes) return false;

  const auto buffer =
      std::make_unique_for_overwrite<std::byte[]>(std::min(end - first, kPieceBytes));
  for (size_t at = first; at < end; at += kPieceBytes) {
    const std::span piece(buffer.get(), std::min(end - at, kPieceBytes));
    if (cache_->has(pin, at, piece.size())) continue;
    if (!read_store(segment, at, piece, true) || !cache_->write(pin, at, piece)) return false;
  }
  return true;
}

const std::byte* CachedReader::read(uint32_t segment, size_t offset, size_t bytes) {
  check_for_interrupts();
  read_bytes_ += bytes;
  const Pin& pin = pin_of(segment);
  if (pin && offset + bytes <= pin->bytes && cache_->has(pin, offset, bytes))
    return cache_->contents(pin).data() + offset;

  const StoredSegment stored = store_.segment(segment);
  if (offset + bytes > stored.bytes)
    throw Error(Error::kCorrupt, "a segment of an akin index is shorter than its header says");
  if (admits_ && !stored.is_private && bytes > 0 &&
      fill(segment, offset, bytes, {.horizon = now_ - kIdleMs, .on_credit = true}))
    return cache_->contents(pin).data() + offset;

  const size_t lead = offset % kAlignment;
  held->scratch_bytes += lead + bytes;
  auto* copy = static_cast<std::byte*>(held->scratch.allocate(lead + bytes, kAlignment)) + lead;
  return read_store(segment, offset, {copy, bytes}, expects_cache_) ? copy : nullptr;
}

bool CachedReader::is_cached(uint32_t segment) {
  const Pin& pin = pin_of(segment);
  return pin && pin->is_complete();
}

bool CachedReader::load(uint32_t segment, protocol::Tick horizon) {
  return is_cached(segment) || fill(segment, 0, store_.segment(segment).bytes,
                                    {.horizon = horizon, .patience_ms = kLoadPatienceMs});
}

}  // namespace akin::pg
