// Writes the coarse forms of a segment's rows (src/core/ivf/projection.h), as 4-bit codes.
#pragma once

#include "src/core/ivf/projection.h"

namespace akin {

class CoarseWriter {
 public:
  /// `blocks` are zero.
  CoarseWriter(const Projection& projection, std::byte* blocks)
      : projection_(projection), blocks_(blocks) {}

  /// The next slot's row has this norm, and is up to `error` from the vector.
  void add(Floats vector, float norm, float error);
  /// Must follow the last.
  void flush();

 private:
  Projection projection_;
  std::byte* blocks_;
  uint32_t slot_ = 0;  // of the first row that waits
  std::vector<float> vectors_;
  std::vector<kernels::RowTerms> terms_;
};

}  // namespace akin
