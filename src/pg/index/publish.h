// Replacing an index's directory, and giving back the space that this leaves. The caller excludes
// VACUUM, so only inserts change the index meanwhile, and they only add to the directory's end.
#pragma once

#include "src/pg/index/segments.h"

namespace akin::pg {

/// A new list of segments, in place of the directory's first `replaced`. Until it is published, its
/// pages belong to nothing; if it never is, the next one that is retires them.
class Revision {
 public:
  Revision(Relation index, size_t replaced) : index_(index), replaced_(replaced) {}

  void keep(const DirectoryEntry& entry) { entries_.push_back(entry); }
  void add(const PackedSegment& segment);
  /// Copies a segment to lower pages if any are free, and otherwise keeps it.
  void lower(const DirectoryEntry& entry);

  /// In one WAL record, with whatever `change` does to the metapage. It also seals the tail.
  void publish(const std::function<void(Meta&)>& change);

 private:
  Relation index_;
  size_t replaced_;
  Directory entries_;
  Directory current_;
  std::vector<Extent> used_;
};

/// If much of the index is unused, and there are moments when no query has it open, moves segments
/// down and truncates it.
void reclaim_space(Relation index);

}  // namespace akin::pg
