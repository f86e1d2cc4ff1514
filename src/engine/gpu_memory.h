// The segments that have been uploaded to one GPU; the least recently used goes first.
// Segments never change, so nothing is ever invalidated.
#pragma once

#include <list>
#include <unordered_map>

#include "src/engine/device_memory.h"
#include "src/protocol/cache/arena.h"

namespace akin::engine {

/// A segment that has been uploaded to a device.
class ResidentSegment {
 public:
  ResidentSegment(kernels::Device& device, std::span<const std::byte> bytes);

  const PlacedSegment& placed() const { return placed_; }
  size_t bytes() const { return bytes_; }

 private:
  size_t bytes_;
  std::vector<std::byte> prefix_;
  kernels::DeviceBytes blocks_;
  PlacedSegment placed_;
};

class GpuMemory final : public DeviceMemory {
 public:
  uint64_t used() const override { return used_; }
  Held find(const SegmentId& id) override;

  /// Evicts what it must, then uploads. Does nothing if the segment is held or can never fit.
  void insert(const SegmentId& id, kernels::Device& device, std::span<const std::byte> bytes);

  void erase(const SegmentId& id);

 private:
  using Entries = std::list<std::pair<SegmentId, std::shared_ptr<const ResidentSegment>>>;

  void apply_limit() override { shrink_to(limit()); }
  void shrink_to(uint64_t bytes);

  uint64_t used_ = 0;
  Entries by_use_;  // the most recent first
  std::unordered_map<SegmentId, Entries::iterator, protocol::SegmentIdHash> by_id_;
};

}  // namespace akin::engine
