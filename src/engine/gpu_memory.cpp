#include "src/engine/gpu_memory.h"

namespace akin::engine {

ResidentSegment::ResidentSegment(kernels::Device& device, std::span<const std::byte> bytes)
    : bytes_(bytes.size()) {
  const Bytes prefix = view_segment(bytes).prefix;
  prefix_.assign(prefix.begin(), prefix.end());
  blocks_ = upload_blocks(device, bytes);
  placed_ = {prefix_, blocks_.get()};
}

DeviceMemory::Held GpuMemory::find(const SegmentId& id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return nullptr;
  by_use_.splice(by_use_.begin(), by_use_, found->second);
  const auto& resident = found->second->second;
  return {resident, &resident->placed()};
}

void GpuMemory::insert(const SegmentId& id, kernels::Device& device,
                       std::span<const std::byte> bytes) {
  if (bytes.size() > limit() || find(id) != nullptr) return;
  shrink_to(limit() - bytes.size());
  by_use_.emplace_front(id, std::make_shared<ResidentSegment>(device, bytes));
  used_ += bytes.size();
  by_id_.emplace(id, by_use_.begin());
}

void GpuMemory::erase(const SegmentId& id) {
  const auto erased = by_id_.extract(id);
  if (!erased) return;
  used_ -= erased.mapped()->second->bytes();
  by_use_.erase(erased.mapped());
}

void GpuMemory::shrink_to(uint64_t bytes) {
  while (used_ > bytes) erase(by_use_.back().first);
}

}  // namespace akin::engine
