#include "src/pg/index/space.h"

extern "C" {
#include <access/transam.h>
}

namespace akin::pg {
namespace {

/// Retired, but not yet dated.
constexpr uint64 kNever = UINT64_MAX;

/// Those that do not fit the list are found again by the next retirement.
void set_free(Meta& meta, std::vector<Extent> extents) {
  std::ranges::sort(extents, std::greater(), &Extent::count);
  extents.resize(std::min(extents.size(), std::size(meta.free)));
  std::ranges::sort(extents, {}, &Extent::first);
  meta.free_count = 0;
  for (const Extent& extent : extents) {
    Extent* last = meta.free_count > 0 ? &meta.free[meta.free_count - 1] : nullptr;
    if (last != nullptr && last->first + last->count == extent.first &&
        last->retired == extent.retired) {
      last->count += extent.count;
    } else if (extent.count > 0) {
      meta.free[meta.free_count++] = extent;
    }
  }
}

void end_retirement_if_due(Meta& meta) {
  if (meta.retired_at != 0 && meta.retired_at != kNever &&
      GlobalVisCheckRemovableFullXid(nullptr, FullTransactionIdFromU64(meta.retired_at)))
    end_retirement(meta);
}

}  // namespace

Extent* find_free_pages(Meta& meta, uint32 count) {
  end_retirement_if_due(meta);
  const std::span free(meta.free, meta.free_count);
  const auto found = std::ranges::find_if(
      free, [count](const Extent& extent) { return extent.retired == 0 && extent.count >= count; });
  return found != free.end() ? &*found : nullptr;
}

BlockNumber allocate_pages(Meta& meta, uint32 count) {
  Extent* extent = find_free_pages(meta, count);
  if (extent == nullptr) return std::exchange(meta.allocated, meta.allocated + count);
  extent->count -= count;
  return std::exchange(extent->first, extent->first + count);
}

void retire_all_but(Meta& meta, std::span<const Extent> used) {
  end_retirement_if_due(meta);
  std::vector<Extent> free;
  std::copy_if(meta.free, meta.free + meta.free_count, std::back_inserter(free),
               [](const Extent& extent) { return extent.retired == 0 && extent.count > 0; });
  std::vector<Extent> known(used.begin(), used.end());
  known.insert(known.end(), free.begin(), free.end());
  known.push_back({meta.allocated, 0});
  std::ranges::sort(known, {}, &Extent::first);
  BlockNumber next = kMetaBlock + 1;
  for (const Extent& extent : known) {
    if (extent.first > next) free.push_back({next, extent.first - next, 1});
    next = extent.first + extent.count;
  }
  set_free(meta, std::move(free));
  meta.retired_at = kNever;
}

void end_retirement(Meta& meta) {
  for (Extent& extent : meta.free) extent.retired = 0;
  set_free(meta, {meta.free, meta.free + meta.free_count});
  meta.retired_at = 0;
}

void start_retirement(Meta& meta) {
  meta.retired_at = U64FromFullTransactionId(ReadNextFullTransactionId());
}

}  // namespace akin::pg
