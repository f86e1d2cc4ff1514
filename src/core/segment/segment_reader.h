// How a search gets at the parts of segments that it needs, wherever they lie.
#pragma once

#include "src/core/segment/segment.h"

namespace akin {

class SegmentReader {
 public:
  /// Some bytes of a segment, which last until release(). A range lies within the prefix, and is
  /// then in the host's memory; or within the blocks, and is in the device's. The address is
  /// aligned as the offset is, up to 64 bytes. Null if the segment is gone, which the search then
  /// skips. It may throw.
  virtual const std::byte* read(uint32_t segment, size_t offset, size_t bytes) = 0;

  /// Whether it holds so much that the caller should finish with that, and call release().
  virtual bool is_full() const { return false; }
  virtual void release() {}

 protected:
  ~SegmentReader() = default;
};

/// For segments that are all at hand. Their numbers are their positions.
class PlacedReader final : public SegmentReader {
 public:
  explicit PlacedReader(std::span<const PlacedSegment> segments) : segments_(segments) {}

  const std::byte* read(uint32_t segment, size_t offset, size_t /*bytes*/) override {
    const auto& [prefix, blocks] = segments_[segment];
    return offset < prefix.size() ? prefix.data() + offset : blocks + (offset - prefix.size());
  }

 private:
  std::span<const PlacedSegment> segments_;
};

}  // namespace akin
