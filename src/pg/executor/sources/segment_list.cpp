#include "src/pg/executor/sources/segment_list.h"

namespace akin::pg {

DirectoryEntry entry_for(const PackedSegment& segment) {
  return {random_id(), InvalidBlockNumber, segment.shape,
          static_cast<uint32>(segment.labels.size()), static_cast<uint32>(segment.bytes.size())};
}

StoredSegment SegmentList::segment(uint32 number) const {
  const DirectoryEntry& entry = directory[number];
  return {entry.id, entry.shape, entry.rows, entry.bytes, number >= first_packed()};
}

uint64 SegmentList::bytes_of(Shape shape) const {
  uint64 bytes = 0;
  for (const DirectoryEntry& entry : directory) bytes += entry.shape == shape ? entry.bytes : 0;
  return bytes;
}

bool SegmentList::read(uint32 segment, size_t offset, std::span<std::byte> to) {
  if (segment < first_packed()) {
    read_segment(index, directory[segment], to, offset);
  } else {
    spool->copy(packed[segment - first_packed()] + offset, to);
  }
  return true;
}

}  // namespace akin::pg
