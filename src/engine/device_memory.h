// One device's memory under a limit, which jobs and cached segments share. Jobs come first.
#pragma once

#include <cassert>

#include "src/core/search.h"

namespace akin::engine {

class DeviceMemory {
 public:
  /// It keeps its segment in memory, and must not outlive the device.
  using Held = std::shared_ptr<const PlacedSegment>;

  virtual ~DeviceMemory() = default;

  /// For segments.
  uint64_t limit() const { return limit_ - std::min(limit_, reserved_); }
  virtual uint64_t used() const = 0;
  /// Null unless the device has the whole segment.
  virtual Held find(const SegmentId& id) = 0;

  void set_limit(uint64_t limit) {
    limit_ = limit;
    apply_limit();
  }

  /// Whether jobs would then have at most this share of the limit.
  bool can_reserve(uint64_t bytes, double share) const {
    return static_cast<double>(reserved_ + bytes) <= share * static_cast<double>(limit_);
  }
  /// Sets memory aside for a job, and evicts what it must.
  void reserve(uint64_t bytes) {
    reserved_ += bytes;
    apply_limit();
  }
  void release(uint64_t bytes) {
    assert(bytes <= reserved_);
    reserved_ -= bytes;
    apply_limit();
  }
  uint64_t reserved() const { return reserved_; }

 private:
  /// Called whenever limit() may have changed.
  virtual void apply_limit() = 0;

  uint64_t limit_ = 0;
  uint64_t reserved_ = 0;
};

}  // namespace akin::engine
