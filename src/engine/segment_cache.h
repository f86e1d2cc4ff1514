// The segments that one device holds, under a limit; the least recently used goes first.
// Segments never change, so nothing is ever invalidated.
#pragma once

#include <list>
#include <unordered_map>

#include "src/core/search.h"

namespace akin::engine {

/// A segment that has been uploaded to a device.
class ResidentSegment {
 public:
  ResidentSegment(kernels::Device& device, std::span<const std::byte> bytes);

  PlacedSegment placed() const { return {prefix_, blocks_.get()}; }
  size_t bytes() const { return bytes_; }

 private:
  size_t bytes_;
  std::vector<std::byte> prefix_;
  kernels::DeviceBytes blocks_;
};

class SegmentCache {
 public:
  /// For segments.
  uint64_t limit() const { return limit_ - std::min(limit_, reserved_); }
  uint64_t used() const { return used_; }

  void set_limit(uint64_t limit);

  /// Whether jobs would then have at most this share of the limit.
  bool can_reserve(uint64_t bytes, double share) const;
  /// Sets memory aside for a job, and evicts what it must.
  void reserve(uint64_t bytes);
  void release(uint64_t bytes);
  uint64_t reserved() const { return reserved_; }

  /// Null if it is not held. The pointer keeps an evicted segment in memory, and must not outlive
  /// the device.
  std::shared_ptr<const ResidentSegment> find(const SegmentId& id);

  /// Evicts what it must, then uploads. Does nothing if the segment is held or can never fit.
  void insert(const SegmentId& id, kernels::Device& device, std::span<const std::byte> bytes);

  void erase(const SegmentId& id);

 private:
  struct Hash {
    size_t operator()(const SegmentId& id) const { return size_t{id[0]} << 32 | id[1]; }
  };
  using Entries = std::list<std::pair<SegmentId, std::shared_ptr<const ResidentSegment>>>;

  void shrink_to(uint64_t bytes);
  bool is_consistent() const;

  uint64_t limit_ = 0;
  uint64_t used_ = 0;
  uint64_t reserved_ = 0;
  Entries by_use_;  // the most recent first
  std::unordered_map<SegmentId, Entries::iterator, Hash> by_id_;
};

}  // namespace akin::engine
