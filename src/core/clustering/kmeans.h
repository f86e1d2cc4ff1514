// Lloyd's algorithm with exact assignments and exact means.
#pragma once

#include "src/core/clustering/job.h"

namespace akin {

/// Throws past kMaxClusters or kMaxCentroidValues.
void check_centroid_limits(size_t k, size_t dims);

Clustering kmeans(Workplace& work, const Points& points, const ClusterJob& job);

}  // namespace akin
