// What a search needs of an index: its segments, by number, and their bytes.
#pragma once

#include "src/core/segment/segment.h"

namespace akin::pg {

struct StoredSegment {
  SegmentId id = {};
  Shape shape = kNullShape;
  uint32_t rows = 0;
  uint32_t bytes = 0;  ///< zero if the number is vacant, or if its rows have nothing to score
  /// Only this backend knows the id, so the devices drop the segment when it disconnects.
  bool is_private = false;
};

/// Its list of segments must not change during a run, nor between a start and its finish.
class SegmentStore {
 public:
  /// Every segment's number is less than this.
  virtual uint32_t size() const = 0;
  virtual StoredSegment segment(uint32_t number) const = 0;

  /// The total of the segments of one shape. Every search asks, so it should take constant time.
  virtual uint64_t bytes_of(Shape shape) const = 0;

  /// Fills `to` from any offset within a segment. Returns false if the segment is gone because its
  /// pages were reused. It may raise a PostgreSQL error, and should check for interrupts.
  virtual bool read(uint32_t segment, size_t offset, std::span<std::byte> to) = 0;

 protected:
  ~SegmentStore() = default;
};

}  // namespace akin::pg
