// The host's memory as the engine sees it. Its segments are those of the shared cache, which
// backends fill and which the engine can only read, so the worker does the evicting for its jobs.
#pragma once

#include "src/engine/device_memory.h"
#include "src/protocol/cache/arena.h"

namespace akin::engine {

class HostMemory final : public DeviceMemory {
 public:
  struct Pinned {
    explicit Pinned(std::atomic<uint32_t>& count) : pins(count) { ++pins; }
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;
    ~Pinned() { --pins; }

    std::atomic<uint32_t>& pins;
    Bytes bytes;
    PlacedSegment placed = {};
  };

  HostMemory(int arena_file, std::function<void()> wake_worker)
      : arena_(arena_file, protocol::Arena::Role::kEngine), wake_worker_(std::move(wake_worker)) {}

  uint64_t used() const override { return arena_.table().used; }
  /// Null unless the cache has the whole segment.
  std::shared_ptr<Pinned> pin(const SegmentId& id);
  /// Throws if the segment is malformed.
  Held find(const SegmentId& id) override;

 private:
  void apply_limit() override;

  protocol::Arena arena_;
  std::function<void()> wake_worker_;
};

}  // namespace akin::engine
