#include "src/pg/index/free_space.h"

extern "C" {
#include <storage/bufmgr.h>
}

namespace akin::pg {

FreeSpace::FreeSpace(BlockNumber blocks, std::vector<Extent> used) {
  used.push_back({blocks, 0});
  std::ranges::sort(used, {}, &Extent::first);
  BlockNumber next = kMetaBlock + 1;
  for (const Extent& extent : used) {
    if (next < extent.first && extent.first <= blocks) {
      free_.push_back({next, extent.first - next});
      pages_ += extent.first - next;
    }
    next = std::max(next, extent.end());
  }
  std::ranges::stable_sort(free_, {}, &Extent::count);
}

void FreeSpace::add(BlockNumber block) {
  free_.insert(free_.begin(), {block, 1});
  ++pages_;
}

std::vector<BlockNumber> FreeSpace::take(size_t count) {
  std::vector<BlockNumber> blocks;
  while (blocks.size() < count && !free_.empty()) {
    const auto fit =
        std::min(std::ranges::lower_bound(free_, count - blocks.size(), {}, &Extent::count),
                 free_.end() - 1);
    Extent rest = *fit;
    free_.erase(fit);
    for (; blocks.size() < count && rest.count > 0; --rest.count, --pages_)
      blocks.push_back(rest.first++);
    if (rest.count > 0)
      free_.insert(std::ranges::lower_bound(free_, rest.count, {}, &Extent::count), rest);
  }
  blocks.resize(count, P_NEW);
  return blocks;
}

void append_block(std::vector<Extent>& extents, BlockNumber block) {
  if (extents.empty() || extents.back().end() != block) extents.push_back({block, 0});
  ++extents.back().count;
}

}  // namespace akin::pg
