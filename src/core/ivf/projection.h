// The coarse form of a vector: its coordinates on the leading axes of a principal component
// analysis (PCA), and the length of the rest. Two coarse forms are never farther apart than their
// vectors, and on structured data not much nearer.
#pragma once

#include <vector>

#include "src/core/dense/vector.h"

namespace akin {

inline constexpr uint32_t kMaxAxes = 64;

/// A view of an origin, the axes, and a centre for the coarse forms, one after another.
class Projection {
 public:
  Projection(const float* values, uint32_t dims, uint32_t axes)
      : values_(values), dims_(dims), axes_(axes) {}

  static size_t values_for(uint32_t dims, uint32_t axes) {
    return axes == 0 ? 0 : size_t{axes + 1} * (dims + 1);
  }

  uint32_t coarse_dims() const { return axes_ + 1; }
  Floats centre() const { return {values_ + size_t{coarse_dims()} * dims_, coarse_dims()}; }

  /// Writes the coarse form, and returns how far rounding may have moved it.
  float project(Floats vector, float* coarse, std::vector<float>& buffer) const;

 private:
  const float* values_;
  uint32_t dims_;
  uint32_t axes_;
};

struct FittedProjection {
  uint32_t axes = 0;  ///< none where they would hold too little of the variance to rule rows out
  std::vector<float> values;
};

FittedProjection fit_projection(Floats sample, uint32_t dims);

}  // namespace akin
