#include "src/pg/index/space.h"

#include <sys/statvfs.h>

extern "C" {
#include <access/table.h>
#include <access/transam.h>
#include <common/relpath.h>
}

namespace akin::pg {
namespace {

std::span<FreeExtent> free_list(Meta& meta) {
  return {meta.free, meta.free_count};
}

/// Sorts the extents and joins neighbours of one date, in place. Returns how many are left.
size_t coalesce(std::span<FreeExtent> extents) {
  std::ranges::sort(extents, {}, &FreeExtent::first);
  size_t count = 0;
  for (const FreeExtent extent : extents) {
    if (extent.count == 0) continue;
    FreeExtent* last = count > 0 ? &extents[count - 1] : nullptr;
    Assert(extent.first >= (last != nullptr ? last->end() : kMetaBlock + 1));
    if (last != nullptr && last->end() == extent.first && last->retired_at == extent.retired_at) {
      last->count += extent.count;
    } else {
      extents[count++] = extent;
    }
  }
  return count;
}

/// Only those snapshots count that could see the table's rows: this database's, and those that
/// standbys report. A scan with a later snapshot reads a later metapage. A temporary table's
/// horizon ignores even this session's snapshots, but VACUUM retires pages when it has no scan
/// open.
bool is_older_than_all_snapshots(Relation index, uint64 date) {
  if (date == kReusable || date == kUndated) return date == kReusable;
  // Whoever writes to an index has its table open and locked.
  Relation table = table_open(index->rd_index->indrelid, NoLock);
  const bool older = GlobalVisCheckRemovableFullXid(table, FullTransactionIdFromU64(date));
  table_close(table, NoLock);
  return older;
}

void end_retirements(Relation index, Meta& meta) {
  for (FreeExtent& extent : free_list(meta)) {
    if (is_older_than_all_snapshots(index, extent.retired_at)) extent.retired_at = kReusable;
  }
  meta.free_count = coalesce(free_list(meta));
}

}  // namespace

BlockNumber allocate_pages(Relation index, Meta& meta, uint32 count) {
  Assert(count > 0);
  end_retirements(index, meta);
  FreeExtent* best = nullptr;
  for (FreeExtent& extent : free_list(meta)) {
    if (extent.retired_at == kReusable && extent.count >= count &&
        (best == nullptr || extent.count < best->count)) {
      best = &extent;
    }
  }
  if (best != nullptr) {
    Assert(best->end() <= meta.allocated);
    best->count -= count;
    return std::exchange(best->first, best->first + count);
  }
  // Free pages at the end are too few, but the file need only grow by the rest.
  if (meta.free_count > 0) {
    const FreeExtent last = meta.free[meta.free_count - 1];
    if (last.retired_at == kReusable && last.end() == meta.allocated) {
      meta.allocated = last.first;
      --meta.free_count;
    }
  }
  return std::exchange(meta.allocated, meta.allocated + count);
}

void free_all_but(Relation index, Meta& meta, std::span<const Extent> used) {
  end_retirements(index, meta);
  const uint64 date =
      is_older_than_all_snapshots(index, meta.published_at) ? kReusable : meta.published_at;
  std::vector<FreeExtent> free(meta.free, meta.free + meta.free_count);
  std::vector<Extent> known(used.begin(), used.end());
  known.insert(known.end(), free.begin(), free.end());
  known.push_back({meta.allocated, 0});
  std::ranges::sort(known, {}, &Extent::first);
  BlockNumber next = kMetaBlock + 1;
  for (const Extent& extent : known) {
    Assert(extent.first >= next && extent.end() <= meta.allocated);  // no page has two owners
    if (extent.first > next) free.push_back({{next, extent.first - next}, date});
    next = extent.end();
  }

  // The smallest may not fit the list. The next call finds them again.
  free.resize(coalesce(free));
  std::ranges::sort(free, std::greater(), &FreeExtent::count);
  free.resize(std::min(free.size(), std::size(meta.free)));
  meta.free_count = coalesce(free);
  std::ranges::copy(free, meta.free);
}

void date_retired_pages(Meta& meta) {
  if (meta.published_at != kUndated) return;
  meta.published_at = U64FromFullTransactionId(ReadNextFullTransactionId());
  for (FreeExtent& extent : free_list(meta)) {
    if (extent.retired_at == kUndated) extent.retired_at = meta.published_at;
  }
}

FreePages count_free_pages(Relation index, Meta& meta) {
  end_retirements(index, meta);
  FreePages pages;
  for (const FreeExtent& extent : free_list(meta))
    (extent.retired_at == kReusable ? pages.reusable : pages.retired) += extent.count;
  return pages;
}

void require_disk_space(Relation index, uint64 pages) {
  const Oid tablespace = index->rd_rel->reltablespace;
  const char* directory =
      GetDatabasePath(MyDatabaseId, OidIsValid(tablespace) ? tablespace : MyDatabaseTableSpace);
  struct statvfs disk = {};
  // Some file systems report no size.
  if (statvfs(directory, &disk) != 0 || disk.f_blocks == 0) return;
  const uint64 available = uint64{disk.f_bavail} * disk.f_frsize;
  if (available >= pages * BLCKSZ) return;
  ereport(
      ERROR, errcode(ERRCODE_DISK_FULL),
      errmsg("it needs " UINT64_FORMAT " kB of free disk space, and there are " UINT64_FORMAT " kB",
             pages * BLCKSZ / 1024, available / 1024));
}

}  // namespace akin::pg
