// DBSCAN, exact, in memory linear in the points.
#pragma once

#include "src/core/clustering/points.h"

namespace akin {

/// Points are neighbours if the metric's operator gives at most `eps`. A border point joins its
/// nearest core point, or of several the least. Clusters are numbered by their least core points.
std::vector<uint32_t> dbscan(ExecutionContext& work, const Points& points, double eps,
                             uint32_t min_points);

}  // namespace akin
