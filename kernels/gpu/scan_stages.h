// The stages of a scan on a GPU. The first filters a few blocks from all over the rows. Each later
// one filters many times more, under the threshold that the trim before it found, and so lets
// through only a few times the keys that are wanted. All are queued at once.
#pragma once

#include "kernels/gpu/transfer.h"
#include "kernels/gpu/tuning.h"

namespace akin::kernels::gpu {

class ScanStages {
 public:
  /// For queries that each want up to `count` keys of up to so many blocks.
  ScanStages(const Properties& properties, const Tuning& tuning, size_t count, uint32_t blocks);

  /// Of each query's buffer of keys.
  size_t capacity() const { return capacity_; }
  /// If not, the buffer has room for every row, and the host selects.
  bool trims() const;
  /// The keys that come back for each query.
  size_t kept() const { return trims() ? most_ : capacity_; }

  /// Fills in the arguments' positions.
  void launch(Transfer& transfer, FilterArguments arguments, Key* best) const;

 private:
  void filter(Transfer& transfer, FilterArguments arguments, size_t positions) const;
  bool filter_wide(Transfer& transfer, FilterArguments arguments, size_t positions) const;

  const Properties& properties_;
  const Tuning& tuning_;
  uint32_t blocks_;
  size_t most_;
  size_t growth_;
  size_t capacity_;
  size_t first_step_ = 1;
};

}  // namespace akin::kernels::gpu
