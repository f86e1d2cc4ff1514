// Which of an index's pages are free. Pages that a new directory leaves behind may still be read by
// scans that began earlier, so they are retired first, and reused once no snapshot is that old.
#pragma once

#include "src/pg/index/pages.h"

namespace akin::pg {

/// The first of so many consecutive pages: the lowest that are free, or else new ones.
BlockNumber allocate_pages(Meta& meta, uint32 count);

/// Where allocate_pages would put them, or null for the end.
Extent* find_free_pages(Meta& meta, uint32 count);

/// Retires every page but these, the metapage and those that are free.
void retire_all_but(Meta& meta, std::span<const Extent> used);

/// Call once the metapage that retired them has been written. It dates the retired pages.
void start_retirement(Meta& meta);
/// Frees them at once, for when no scan is running.
void end_retirement(Meta& meta);

}  // namespace akin::pg
