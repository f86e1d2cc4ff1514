#include "src/engine/host_memory.h"

namespace akin::engine {

std::shared_ptr<HostMemory::Pinned> HostMemory::pin(const SegmentId& id) {
  std::shared_ptr<Pinned> found;
  arena_.look_up(id, [&](uint32_t number) {
    auto pinned = std::make_shared<Pinned>(arena_.engine().pins[number]);
    const protocol::CacheSlot& slot = arena_.table().slots[number];
    if (!slot.is_live() || slot.id != id || !slot.is_complete()) return false;
    arena_.touch(number, protocol::current_tick());
    pinned->bytes = arena_.bytes_at(slot.offset, slot.bytes);
    found = std::move(pinned);
    return true;
  });
  return found;
}

DeviceMemory::Held HostMemory::find(const SegmentId& id) {
  const std::shared_ptr<Pinned> pinned = pin(id);
  if (!pinned) return nullptr;
  pinned->placed = view_segment(pinned->bytes);
  return {pinned, &pinned->placed};
}

void HostMemory::apply_limit() {
  protocol::EngineArea& area = arena_.engine();
  const bool grew = area.reserved.exchange(reserved()) < reserved();
  if (!grew || used() <= limit()) return;
  area.peak_reserved = std::max<uint64_t>(area.peak_reserved, reserved());
  wake_worker_();
}

}  // namespace akin::engine
