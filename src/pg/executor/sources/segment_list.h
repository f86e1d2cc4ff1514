// The segments of one version of an index, followed by any that the backend has packed. A copy is
// cheap, and keeps its own version.
#pragma once

#include "src/core/search.h"
#include "src/pg/index/manifest_log.h"
#include "src/pg/offload/segment_store.h"
#include "src/pg/spool.h"

namespace akin::pg {

/// A row by its TID, whose block and offset stand for a segment and a slot.
inline Candidate labelled(float bound, uint64 label) {
  return {bound, static_cast<uint32>(label >> 16), static_cast<uint16>(label)};
}

inline uint64 label_of(const Candidate& row) {
  return uint64{row.segment} << 16 | row.slot;
}

/// Segments that belong to no index, on disk beyond work_mem.
struct PrivateSegments {
  struct Entry {
    SegmentId id;
    std::vector<std::byte> head;
    size_t offset;  ///< in the spool
    std::vector<ItemPointerData> tids;
  };

  /// Its labels are TIDs.
  void add(const PackedSegment& segment);

  Spool spool;
  std::vector<Entry> entries;
};

class SegmentList final : public SegmentStore {
 public:
  SegmentList() = default;
  /// Either part may be absent. `packed` must not change from now on.
  SegmentList(Relation index, std::shared_ptr<const LoggedManifest> log,
              const PrivateSegments* packed = nullptr);

  uint32 size() const override;
  StoredSegment segment(uint32 number) const override;
  const SegmentSet& set_of(Shape shape) override;
  bool read(uint32 segment, size_t offset, std::span<std::byte> to, bool once) override;

  const Manifest& manifest() const { return log_->manifest; }
  uint64 rows() const { return rows_; }
  /// Those that have segments.
  std::span<const Shape> shapes() const {
    return packed_ != nullptr ? merged_->shapes : manifest().shapes();
  }

  /// Replaces each segment and slot by the row's TID, and drops the rows that have none. Returns
  /// false if that was because a segment is gone.
  bool find_tids(std::vector<Candidate>& rows) const;

  /// Moves on to the index's latest version, and gives the segments that are new in it.
  void refresh(std::vector<uint32>& added);

 private:
  /// What has to be worked out if there are packed segments.
  struct Merged {
    std::vector<Shape> shapes;
    std::map<Shape, std::unique_ptr<const SegmentSet>> sets;
  };

  uint32 first_packed() const { return manifest().segments().size(); }
  const SegmentPages& pages_of(uint32 number) const { return *manifest().segments()[number].pages; }

  Relation index_ = nullptr;
  std::shared_ptr<const LoggedManifest> log_;
  const PrivateSegments* packed_ = nullptr;
  std::shared_ptr<Merged> merged_;
  uint64 rows_ = 0;
};

}  // namespace akin::pg
