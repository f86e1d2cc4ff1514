// How a job hands its points to a device that keeps them, and slices its calls to that device.
#pragma once

#include "kernels/resident.h"
#include "src/core/clustering/coder.h"

namespace akin {

/// The coder must outlive the result.
kernels::PointSet point_set(ExecutionContext& work, const Points& points, const Coder& coder);

void load_points(ExecutionContext& work, const Points& points, kernels::ResidentPoints& device);

/// Covers 0 to `count` by copy(first, size), in pieces that one thread copies in a few
/// milliseconds.
void in_copies(ExecutionContext& work, size_t count, size_t item_bytes,
               const std::function<void(size_t first, size_t size)>& copy);

/// ExecutionContext::in_steps in whole tiles, for points that are each compared with `others`.
void in_tiles(ExecutionContext& work, size_t count, size_t others, size_t dims, size_t& step_cost,
              const ExecutionContext::Range& step);

}  // namespace akin
