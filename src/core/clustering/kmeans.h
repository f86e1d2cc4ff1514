// Lloyd's algorithm with exact assignments and exact means.
#pragma once

#include "src/core/clustering/job.h"

namespace akin {

/// Throws past kMaxClusters or kMaxCentroidValues.
void check_centroid_limits(size_t k, size_t dims);

/// How many points the seeds are drawn from, if there are so many.
size_t sample_size(size_t k, size_t dims);

Clustering kmeans(ExecutionContext& work, const Points& points, const ClusterJob& job);

}  // namespace akin
