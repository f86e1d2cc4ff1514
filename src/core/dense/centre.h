// Choosing the point that a segment's codes are relative to. Any choice gives right answers; a
// good one gives tight bounds, and so few rows to rerank.
#pragma once

#include "src/core/dense/vector_segment.h"

namespace akin {

/// A mean that outliers do not drag.
std::vector<float> middle_of(Floats rows, size_t dims);

/// Moves `centre` to the middle of `rows`, if they lie more than `tolerance` times as far from it
/// as from there. An empty centre is always moved.
void fit_centre(Floats rows, size_t dims, double tolerance, Centre& centre);

}  // namespace akin
