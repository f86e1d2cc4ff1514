// Which of an index's pages are free. Pages that a new directory leaves behind may still be read by
// scans that began earlier, so they are retired first, and reused once no snapshot is that old. The
// file never shrinks.
#pragma once

#include "src/pg/index/pages.h"

namespace akin::pg {

/// The first of so many consecutive pages, by best fit, or else at the end of the file.
BlockNumber allocate_pages(Relation index, Meta& meta, uint32 count);

/// Adds every page to the free list but these, the metapage and those that are on it. They count as
/// retired by the last publication.
void free_all_but(Relation index, Meta& meta, std::span<const Extent> used);

/// Dates the last publication, if it has no date yet, and what it retired. The metapage of that
/// publication must have been written.
void date_retired_pages(Meta& meta);

struct FreePages {
  BlockNumber reusable = 0;
  BlockNumber retired = 0;
};

FreePages count_free_pages(Relation index, Meta& meta);

/// Raises an error unless the index's file system has room for so many pages.
void require_disk_space(Relation index, uint64 pages);

}  // namespace akin::pg
