// Quantises places around one centre, into the layouts of kernels/points.h.
#pragma once

#include "src/core/clustering/points.h"

namespace akin {

/// Rows that have been uploaded.
struct PlacedPanel {
  kernels::DeviceBytes blocks;
  uint32_t rows = 0;

  kernels::Panel view() const { return {blocks.get(), rows}; }
};

class Coder {
 public:
  /// Takes the centre from these points, of which there is at least one.
  explicit Coder(const Points& points);

  Floats centre() const { return centre_; }

  /// Replaces `records` by those of the points that row_at(0) to row_at(count - 1) name.
  void encode(ExecutionContext& work, const Points& points, size_t count,
              const std::function<size_t(size_t)>& row_at, std::vector<std::byte>& records) const;

  /// `rows` is not empty.
  PlacedPanel upload(ExecutionContext& work, const Points& points,
                     std::span<const uint32_t> rows) const;

 private:
  std::vector<float> centre_;
};

/// Calls visit(row) for each bit of a block's mask.
template <class Visit>
void for_each_row(kernels::RowMask mask, size_t block, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(block * kernels::kBlockRows + std::countr_zero(mask));
}

}  // namespace akin
