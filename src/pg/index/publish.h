// Replacing an index's directory, and freeing the pages that this leaves. The caller excludes
// VACUUM, so only inserts change the index meanwhile, and they only add to the directory's end.
#pragma once

#include "src/pg/index/segments.h"

namespace akin::pg {

/// A new list of segments, in place of the directory's first `replaced`. Until it is published, its
/// pages belong to nothing; if it never is, recover_lost_pages() frees them.
class Revision {
 public:
  Revision(Relation index, size_t replaced) : index_(index), replaced_(replaced) {}

  void keep(const DirectoryEntry& entry) { entries_.push_back(entry); }
  void add(const PackedSegment& segment);

  /// In one WAL record, with whatever `change` does to the metapage.
  void publish(const std::function<void(Meta&)>& change);

 private:
  Relation index_;
  size_t replaced_;
  Directory entries_;
  Directory current_;
};

/// Frees the pages that are neither in use nor on the free list, such as those of a revision that
/// failed. It needs no new page. No revision may be under way.
void recover_lost_pages(Relation index);

}  // namespace akin::pg
