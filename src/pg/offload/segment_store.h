// What a search needs of an index: its segments, by number, and their bytes.
#pragma once

#include "src/core/segment/segment_set.h"

namespace akin::pg {

struct StoredSegment {
  SegmentId id = {};
  Shape shape = kNullShape;
  uint32_t rows = 0;
  uint32_t bytes = 0;  ///< zero if its rows have nothing to score
  /// Only this backend knows the id, so the devices drop the segment when it disconnects.
  bool is_private = false;
};

/// Its list of segments must not change during a run, nor between a start and its finish.
///
/// A segment with no rows holds something that speeds up the search of the others, so each step of
/// a search, on each device, should be given it.
class SegmentStore {
 public:
  /// Every segment's number is less than this.
  virtual uint32_t size() const = 0;
  virtual StoredSegment segment(uint32_t number) const = 0;

  /// All the segments of one shape, with these numbers. Every search asks, so it is kept.
  virtual const SegmentSet& set_of(Shape shape) = 0;

  /// Fills `to` from any offset within a segment. Returns false if the segment is gone because its
  /// pages were reused. The server's errors leave it as exceptions, a cancel among them.
  /// `once` says that these bytes are unlikely to be asked for again.
  virtual bool read(uint32_t segment, size_t offset, std::span<std::byte> to, bool once) = 0;

 protected:
  ~SegmentStore() = default;
};

}  // namespace akin::pg
