#include "src/engine/segment_cache.h"

namespace akin::engine {

ResidentSegment::ResidentSegment(kernels::Device& device, std::span<const std::byte> bytes)
    : bytes_(bytes.size()) {
  const Bytes prefix = view_segment(bytes).prefix;
  prefix_.assign(prefix.begin(), prefix.end());
  blocks_ = device.upload(bytes.subspan(prefix.size()));
}

void SegmentCache::set_limit(uint64_t limit) {
  limit_ = limit;
  shrink_to(this->limit());
}

bool SegmentCache::reserve(uint64_t bytes) {
  if (reserved_ + bytes > limit_ / 2) return false;
  reserved_ += bytes;
  shrink_to(limit());
  return true;
}

const ResidentSegment* SegmentCache::find(const SegmentId& id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return nullptr;
  by_use_.splice(by_use_.begin(), by_use_, found->second);
  return &found->second->second;
}

void SegmentCache::insert(const SegmentId& id, kernels::Device& device,
                          std::span<const std::byte> bytes) {
  if (bytes.size() > limit() || find(id) != nullptr) return;
  shrink_to(limit() - bytes.size());
  by_use_.emplace_front(id, ResidentSegment(device, bytes));
  used_ += bytes.size();
  by_id_.emplace(id, by_use_.begin());
}

void SegmentCache::erase(const SegmentId& id) {
  const auto erased = by_id_.extract(id);
  if (!erased) return;
  used_ -= erased.mapped()->second.bytes();
  by_use_.erase(erased.mapped());
}

void SegmentCache::shrink_to(uint64_t bytes) {
  while (used_ > bytes) erase(by_use_.back().first);
}

}  // namespace akin::engine
