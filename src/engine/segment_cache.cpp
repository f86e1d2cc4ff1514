#include "src/engine/segment_cache.h"

#include <cassert>

namespace akin::engine {

ResidentSegment::ResidentSegment(kernels::Device& device, std::span<const std::byte> bytes)
    : bytes_(bytes.size()) {
  const Bytes prefix = view_segment(bytes).prefix;
  prefix_.assign(prefix.begin(), prefix.end());
  blocks_ = upload_blocks(device, bytes);
}

void SegmentCache::set_limit(uint64_t limit) {
  limit_ = limit;
  shrink_to(this->limit());
}

bool SegmentCache::can_reserve(uint64_t bytes, double share) const {
  return static_cast<double>(reserved_ + bytes) <= share * static_cast<double>(limit_);
}

void SegmentCache::reserve(uint64_t bytes) {
  reserved_ += bytes;
  shrink_to(limit());
}

void SegmentCache::release(uint64_t bytes) {
  assert(bytes <= reserved_);
  reserved_ -= bytes;
}

std::shared_ptr<const ResidentSegment> SegmentCache::find(const SegmentId& id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return nullptr;
  by_use_.splice(by_use_.begin(), by_use_, found->second);
  return found->second->second;
}

void SegmentCache::insert(const SegmentId& id, kernels::Device& device,
                          std::span<const std::byte> bytes) {
  if (bytes.size() > limit() || find(id) != nullptr) return;
  shrink_to(limit() - bytes.size());
  by_use_.emplace_front(id, std::make_shared<ResidentSegment>(device, bytes));
  used_ += bytes.size();
  by_id_.emplace(id, by_use_.begin());
  assert(is_consistent());
}

void SegmentCache::erase(const SegmentId& id) {
  const auto erased = by_id_.extract(id);
  if (!erased) return;
  used_ -= erased.mapped()->second->bytes();
  by_use_.erase(erased.mapped());
}

void SegmentCache::shrink_to(uint64_t bytes) {
  while (used_ > bytes) erase(by_use_.back().first);
  assert(is_consistent());
}

bool SegmentCache::is_consistent() const {
  uint64_t bytes = 0;
  for (auto entry = by_use_.begin(); entry != by_use_.end(); ++entry) {
    const auto indexed = by_id_.find(entry->first);
    if (indexed == by_id_.end() || indexed->second != entry) return false;
    bytes += entry->second->bytes();
  }
  return by_id_.size() == by_use_.size() && bytes == used_ && used_ <= limit();
}

}  // namespace akin::engine
