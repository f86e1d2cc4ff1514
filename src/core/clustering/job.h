// A clustering job, as it travels to wherever it runs. Its result depends on the job and on the set
// of vectors alone.
#pragma once

#include "src/core/clustering/points.h"

namespace akin {

inline constexpr uint32_t kMaxClusters = 1'000'000;
/// Of k times the dimensions.
inline constexpr size_t kMaxCentroidValues = 64'000'000;

enum class Method : uint32_t {
  kKMeans,        ///< centroids
  kKMeansLabels,  ///< centroids, and each vector's nearest
  kNearest,       ///< each vector's nearest among the given centroids
  kDbscan,        ///< labels
};

struct ClusterJob {
  struct Settings {
    Method method = Method::kKMeans;
    Metric metric = Metric::kL2;
    uint32_t dims = 0;
    uint32_t k = 1;
    uint32_t max_iterations = 100;
    uint32_t min_points = 1;
    double tolerance = 1e-6;
    double eps = 0;
    uint64_t seed = 0;
  };

  Settings settings;
  std::vector<float> centroids;  ///< k of them to start from, or none

  /// Throws unless the job can run. With no dimensions yet, it checks what it can.
  void validate() const;

  /// About how many multiplications it takes.
  double cost(size_t vectors) const;

  static void fields(auto& self, auto& visit) { visit(self.settings, self.centroids); }
};

/// About the most memory that a job takes at once, apart from its vectors and what it claims.
uint64_t working_bytes(const ClusterJob::Settings& settings, size_t vectors, size_t threads);

struct Clustering {
  std::vector<float> centroids;
  std::vector<uint32_t> labels;  ///< from 0; kNoLabel for noise

  static void fields(auto& self, auto& visit) { visit(self.centroids, self.labels); }
};

/// The job is valid, and k or else the count of vectors is within check_centroid_limits.
/// There is at least one vector. None holds a negative zero, and under the cosine none is zero.
Clustering cluster(ExecutionContext& work, const ClusterJob& job, Floats vectors);

}  // namespace akin
