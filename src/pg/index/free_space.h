// The pages that nothing uses. No list of them is stored, so no error or crash can lose one. The
// file never shrinks.
#pragma once

#include "src/pg/index/layout.h"

namespace akin::pg {

class FreeSpace {
 public:
  /// All of the first `blocks` pages but the metapage and those that are `used`.
  FreeSpace(BlockNumber blocks, std::vector<Extent> used);

  uint32 pages() const { return pages_; }

  /// The blocks for so many pages, in as few extents as may be: by best fit, or else the largest
  /// first. Where they run out, the rest are P_NEW.
  std::vector<BlockNumber> take(size_t count);
  void add(BlockNumber block);

 private:
  std::vector<Extent> free_;  // by ascending size
  uint32 pages_ = 0;
};

/// Adds a block to the last extent if it follows that, or else starts another.
void append_block(std::vector<Extent>& extents, BlockNumber block);

}  // namespace akin::pg
