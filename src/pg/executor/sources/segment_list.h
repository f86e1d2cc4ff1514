// An index's segments, followed by any that the backend has packed.
#pragma once

#include "src/pg/index/segments.h"
#include "src/pg/offload/segment_store.h"
#include "src/pg/spool.h"

namespace akin::pg {

struct SegmentList final : SegmentStore {
  Relation index = nullptr;
  Directory directory;
  const Spool* spool = nullptr;
  std::vector<size_t> packed;  ///< where in the spool the directory's last entries start

  size_t first_packed() const { return directory.size() - packed.size(); }

  uint32 size() const override { return directory.size(); }
  StoredSegment segment(uint32 number) const override;
  uint64 bytes_of(Shape shape) const override;
  bool read(uint32 segment, size_t offset, std::span<std::byte> to) override;
};

/// The directory's entry for a segment that belongs to no index.
DirectoryEntry entry_for(const PackedSegment& segment);

}  // namespace akin::pg
