// Fits a Projection to a sample of an index's rows.
#pragma once

#include "src/core/execution_context.h"
#include "src/core/ivf/projection.h"
#include "src/core/segment/segment.h"

namespace akin {

/// An index's projection. Where there is none, rows get no coarse forms.
struct Axes {
  SegmentId id = {};
  uint32_t dims = 0;
  uint32_t coarse_dims = 0;  ///< zero if there is none
  uint32_t sample_rows = 0;
  std::vector<std::byte> bytes = {};

  explicit operator bool() const { return coarse_dims > 0; }
  Projection projection() const { return {bytes.data(), dims, coarse_dims}; }
};

/// How many rows a fit should have. Zero for dimensions that get no coarse forms.
size_t axes_sample_rows(uint32_t dims);

/// None where the axes would hold too little of the variance to rule rows out.
Axes fit_axes(ExecutionContext& work, std::vector<float> sample, uint32_t dims);

}  // namespace akin
