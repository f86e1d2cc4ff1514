#include "src/core/segment/segment_set.h"

#include "src/core/segment/codec.h"

namespace akin {

SegmentSet::SegmentSet(Shape shape, std::vector<SetMember> members)
    : shape_(shape), members_(std::move(members)) {
  for (const SetMember& member : members_) {
    check_same_dims(shape.dims, member.head.header().shape.dims);
    require_sound(member.head.header().shape == shape);
    bytes_ += member.head.header().bytes;
  }
}

std::span<const RowRange> SegmentSet::superseded_in(uint32_t position) const {
  return std::ranges::equal_range(superseded(), position, {}, &RowRange::segment);
}

uint32_t SegmentSet::live_rows(uint32_t position) const {
  const SetMember& member = members_[position];
  if (member.rows() == 0) return 0;
  uint64_t rows = member.rows();
  for (const RowRange& range : superseded_in(position)) rows -= range.rows();
  // Where in the segment its dead rows lie is not known, so they are taken to be spread evenly.
  // Rounding up keeps a segment that may have a live row from counting as empty.
  return kernels::groups_for(rows * (member.rows() - member.dead), member.rows());
}

uint64_t SegmentSet::live_rows() const {
  uint64_t rows = 0;
  for (uint32_t position = 0; position < members_.size(); ++position) rows += live_rows(position);
  return rows;
}

std::unique_ptr<const SegmentSet> open_segments(Shape shape, std::vector<SetMember> members) {
  return codec_of(shape).open(shape, std::move(members));
}

std::unique_ptr<const SegmentSet> open_segments(Shape shape,
                                                std::span<const PlacedSegment> segments) {
  std::vector<SetMember> members;
  members.reserve(segments.size());
  for (const PlacedSegment& segment : segments)
    members.push_back({static_cast<uint32_t>(members.size()), segment.head()});
  return open_segments(shape, std::move(members));
}

}  // namespace akin
