#include "src/pg/index/space.h"

extern "C" {
#include <access/transam.h>
}

namespace akin::pg {
namespace {

/// Retired, but not yet dated.
constexpr uint64 kNever = UINT64_MAX;

const Extent* find_extent(const Meta& meta, uint32 count) {
  const std::span free(meta.free, meta.free_count);
  const auto found =
      std::ranges::find_if(free, [count](const Extent& extent) { return extent.count >= count; });
  if (found == free.end() || meta.retired_at == kNever) return nullptr;
  const bool unseen =
      meta.retired_at == 0 ||
      GlobalVisCheckRemovableFullXid(nullptr, FullTransactionIdFromU64(meta.retired_at));
  return unseen ? &*found : nullptr;
}

}  // namespace

std::optional<BlockNumber> find_free_pages(const Meta& meta, uint32 count) {
  const Extent* extent = find_extent(meta, count);
  return extent != nullptr ? std::optional(extent->first) : std::nullopt;
}

BlockNumber allocate_pages(Meta& meta, uint32 count) {
  const Extent* found = find_extent(meta, count);
  if (found == nullptr) return std::exchange(meta.allocated, meta.allocated + count);
  Extent& extent = meta.free[found - meta.free];
  extent.count -= count;
  return std::exchange(extent.first, extent.first + count);
}

void retire_all_but(Meta& meta, std::span<Extent> used) {
  std::ranges::sort(used, {}, &Extent::first);
  std::vector<Extent> gaps;
  BlockNumber next = kMetaBlock + 1;
  for (size_t i = 0; i <= used.size(); ++i) {
    const Extent extent = i < used.size() ? used[i] : Extent{meta.allocated, 0};
    if (extent.first > next) gaps.push_back({next, extent.first - next});
    next = extent.first + extent.count;
  }
  // Any that do not fit the list are found again the next time.
  std::ranges::sort(gaps, std::greater(), &Extent::count);
  gaps.resize(std::min(gaps.size(), std::size(meta.free)));
  std::ranges::sort(gaps, {}, &Extent::first);
  std::ranges::copy(gaps, meta.free);
  meta.free_count = gaps.size();
  meta.retired_at = kNever;
}

void start_retirement(Meta& meta) {
  meta.retired_at = U64FromFullTransactionId(ReadNextFullTransactionId());
}

}  // namespace akin::pg
