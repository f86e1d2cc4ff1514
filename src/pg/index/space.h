// Which of an index's pages are free. Pages that a new directory leaves behind may still be read by
// scans that began earlier, so they are retired first, and reused once no snapshot is that old.
#pragma once

#include "src/pg/index/pages.h"

namespace akin::pg {

/// The first of so many consecutive pages: the lowest that are free, or else new ones.
BlockNumber allocate_pages(Meta& meta, uint32 count);

/// Where allocate_pages would put them, if not at the end.
std::optional<BlockNumber> find_free_pages(const Meta& meta, uint32 count);

/// Retires every page but these and the metapage.
void retire_all_but(Meta& meta, std::span<Extent> used);

/// Call once the metapage that retired them has been written. It dates the retired pages.
void start_retirement(Meta& meta);

}  // namespace akin::pg
