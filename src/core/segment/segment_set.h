// Some segments of one shape, as far as their heads describe them. Making a set takes time for each
// segment, so an index keeps its sets until its segments change.
#pragma once

#include <memory>

#include "src/core/segment/segment_reader.h"

namespace akin {

class InvertedFile;

struct SetMember {
  uint32_t number;    ///< for a reader, and in the candidates that a search finds
  SegmentHead head;   ///< which must outlive the set
  uint32_t dead = 0;  ///< how many of its rows are known to be removed; only upkeep asks

  uint32_t rows() const { return head.header().rows; }

  /// Null if the segment is gone.
  const std::byte* read(SegmentReader& reader, SectionType type) const {
    const Section section = head.section(type);
    return reader.read(number, section.offset, section.bytes);
  }
};

/// Consecutive slots of one segment.
struct RowRange {
  uint32_t segment;  ///< its position in the set
  uint32_t first;
  uint32_t last;

  uint32_t rows() const { return last - first; }
};

class SegmentSet {
 public:
  SegmentSet(Shape shape, std::vector<SetMember> members);
  SegmentSet(const SegmentSet&) = delete;
  SegmentSet& operator=(const SegmentSet&) = delete;
  virtual ~SegmentSet() = default;

  Shape shape() const { return shape_; }
  std::span<const SetMember> members() const { return members_; }
  const SetMember& operator[](size_t position) const { return members_[position]; }
  uint64_t bytes() const { return bytes_; }

  /// Null for a kind that has no cells.
  virtual const InvertedFile* inverted_file() const { return nullptr; }

  // The rest is for a set that has all of an index's segments of the shape.

  /// The rows that have been copied to another segment, in order. Finding one does no harm.
  virtual std::span<const RowRange> superseded() const { return {}; }
  /// Those of one segment.
  std::span<const RowRange> superseded_in(uint32_t position) const;

  /// The rows that are neither dead nor superseded.
  uint32_t live_rows(uint32_t position) const;
  uint64_t live_rows() const;

 private:
  Shape shape_;
  std::vector<SetMember> members_;
  uint64_t bytes_ = 0;
};

/// Throws unless all the members have the shape.
std::unique_ptr<const SegmentSet> open_segments(Shape shape, std::vector<SetMember> members);

/// The members are numbered as for a PlacedReader.
std::unique_ptr<const SegmentSet> open_segments(Shape shape,
                                                std::span<const PlacedSegment> segments);

}  // namespace akin
