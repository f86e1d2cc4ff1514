#include "src/pg/index/space.h"

extern "C" {
#include <access/transam.h>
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

bool is_older_than_all_snapshots(uint64 date) {
  return date == kReusable || (date != kUndated && GlobalVisCheckRemovableFullXid(
                                                       nullptr, FullTransactionIdFromU64(date)));
}

void end_retirements(Meta& meta) {
  for (FreeExtent& extent : free_list(meta)) {
    if (is_older_than_all_snapshots(extent.retired_at)) extent.retired_at = kReusable;
  }
  meta.free_count = coalesce(free_list(meta));
}

}  // namespace

BlockNumber allocate_pages(Meta& meta, uint32 count) {
  Assert(count > 0);
  end_retirements(meta);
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

void free_all_but(Meta& meta, std::span<const Extent> used) {
  end_retirements(meta);
  const uint64 date =
      is_older_than_all_snapshots(meta.published_at) ? kReusable : meta.published_at;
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

FreePages count_free_pages(Meta& meta) {
  end_retirements(meta);
  FreePages pages;
  for (const FreeExtent& extent : free_list(meta))
    (extent.retired_at == kReusable ? pages.reusable : pages.retired) += extent.count;
  return pages;
}

}  // namespace akin::pg
