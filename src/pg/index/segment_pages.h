// A segment on pages: its bytes, and then a TID for each slot. Only the TIDs ever change.
#pragma once

#include "src/pg/index/free_space.h"
#include "src/pg/index/pages.h"

namespace akin::pg {

/// A segment's pages are reused as soon as the manifest drops it. So the functions that return a
/// bool give false if it is gone, and the caller must then see that the manifest agrees.
class SegmentPages {
 public:
  /// Throws unless the head is sound, and the extents have the pages that it implies.
  SegmentPages(const SegmentId& id, Bytes head, std::span<const Extent> extents);

  static size_t pages_for(const SegmentHeader& header);
  /// Stores a segment whose labels are TIDs, under a new id.
  static SegmentPages write(Relation index, FreeSpace& space, const PackedSegment& segment);

  const SegmentId& id() const { return id_; }
  SegmentHead head() const { return SegmentHead(head_.data()); }
  const SegmentHeader& header() const { return head().header(); }
  std::span<const Extent> extents() const { return extents_; }

  /// Where a failed read of it was.
  mutable BlockNumber last_missed = InvalidBlockNumber;

  /// With `once`, pages that are not in the shared buffers pass through a few of those.
  bool read(Relation index, size_t offset, std::span<std::byte> to, bool once = false) const;
  bool read_labels(Relation index, uint32 first, std::span<uint64> labels) const;

  /// Locks the page that has a slot's TID, and gives the TIDs on it from that slot on.
  struct TidPage {
    LockedPage page;
    std::span<const ItemPointerData> tids;
  };
  std::optional<TidPage> lock_tids(Relation index, uint32 slot, Access access,
                                   BufferAccessStrategy strategy = nullptr) const;

 private:
  std::optional<LockedPage> lock(Relation index, uint32 page, Access access,
                                 BufferAccessStrategy strategy) const;

  SegmentId id_;
  std::vector<std::byte> head_;
  std::vector<Extent> extents_;
  std::vector<uint32> ends_;  // the pages up to the end of each extent
};

}  // namespace akin::pg
