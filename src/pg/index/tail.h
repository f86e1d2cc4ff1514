// The rows that were inserted since the last segment was sealed, in full precision.
#pragma once

#include "src/pg/index/chain.h"

namespace akin::pg {

/// A budget in which a Packer holds any tail at once.
inline constexpr size_t kTailPackingBytes = size_t{64} << 20;

void append_to_tail(Relation index, Meta& meta, const ItemPointerData& tid, const Row& row);

/// Whether the tail is due to be sealed.
bool tail_is_full(const Meta& meta);

/// Moves the tail's rows into segments, and tells any reader that is still in it to start again.
void seal_tail(Relation index, Meta& meta);

/// Visits the rows that VACUUM has not removed. Each row's data lasts until the next is read.
class TailReader {
 public:
  TailReader(Relation index, const Meta& meta, Access access = Access::kVerify)
      : index_(index), chain_(index, meta, PageKind::kTail, access) {}

  /// False at the end, and when overtaken.
  bool next();
  const ItemPointerData& tid() const { return header_.tid; }
  Row row() const { return {header_.shape(), {data_, bytes_}}; }

  /// Whether the tail was sealed meanwhile, so that the rows read so far are not all of it.
  bool overtaken() const { return overtaken_; }

 private:
  Relation index_;
  ChainReader chain_;
  bool overtaken_ = false;
  TailHeader header_ = {};
  uint32 bytes_ = 0;
  alignas(float) std::byte data_[kMaxRowBytes + sizeof(TailHeader)];
};

}  // namespace akin::pg
