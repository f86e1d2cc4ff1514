// The metapage, which commits every change to an index but a row on an open page of its tail.
#pragma once

#include "src/pg/index/pages.h"

namespace akin::pg {

/// A copy of it.
struct Meta : MetaHeader {
  std::vector<BlockNumber> tail;
  std::vector<BlockNumber> spare;

  Stamp tail_stamp(size_t page) const { return stamp_of(PageKind::kTail, first_serial + page); }
};

/// Whoever holds it may go on to lock other pages, and to extend the file. Nobody waits for it
/// while holding another page.
class Metapage {
 public:
  /// Throws for an index of another format.
  Metapage(Relation index, int mode);

  const MetaHeader& header() const;
  std::span<const BlockNumber> tail() const;
  Meta copy() const;

  /// Takes the counts of pages from the lists.
  void write(const Meta& meta);

 private:
  std::span<const BlockNumber> listed() const;

  LockedPage page_;
};

inline Meta read_meta(Relation index) {
  return Metapage(index, BUFFER_LOCK_SHARE).copy();
}

/// Writes the metapage of an empty index.
void create_meta(Relation index, ForkNumber fork);

}  // namespace akin::pg
