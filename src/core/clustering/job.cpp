#include "src/core/clustering/job.h"

#include "src/core/clustering/codebook.h"
#include "src/core/clustering/dbscan.h"
#include "src/core/clustering/kmeans.h"
#include "src/core/error.h"

namespace akin {
namespace {

void require(bool condition, const char* message) {
  if (!condition) throw Error(Error::kBadParameter, message);
}

}  // namespace

void ClusterJob::validate() const {
  const auto& [method, metric, dims, k, max_iterations, min_points, tolerance, eps, seed] =
      settings;
  if (method == Method::kDbscan) {
    require(metric != Metric::kDot, "the metric of dbscan must be l2, cosine or l1");
    require(eps >= 0, "eps must be zero or more");
    require(min_points >= 1, "min_points must be at least 1");
    return;
  }
  require(metric == Metric::kL2 || metric == Metric::kCosine,
          "the metric of centroids must be l2 or cosine");
  require(k >= 1, "k must be at least 1");
  require(max_iterations >= 1, "max_iterations must be at least 1");
  require(tolerance >= 0 && tolerance < INFINITY, "tolerance must be zero or more");
  if (centroids.empty())
    return require(method != Method::kNearest, "there must be at least one centroid");
  require(dims > 0 && centroids.size() == size_t{k} * dims, "init must hold k centroids");
  check_centroid_limits(k, dims);
  for (size_t i = 0; metric == Metric::kCosine && i < k; ++i) {
    require(l2_norm(Floats(centroids).subspan(i * dims, dims)) > 0,
            "under the cosine metric, a centroid cannot be zero");
  }
}

double ClusterJob::cost(size_t vectors) const {
  const auto count = static_cast<double>(vectors);
  const double pass = count * (settings.dims + 64);
  if (settings.method == Method::kDbscan) return pass * count;
  const double passes = settings.method == Method::kNearest ? 1 : 16;
  return passes * pass * (std::min<double>(settings.k, count) + 256);
}

Clustering cluster(Workplace& work, const ClusterJob& job, Floats vectors) {
  const ClusterJob::Settings& settings = job.settings;
  const Points points(work, vectors, settings.dims, settings.metric);
  if (settings.method == Method::kDbscan)
    return {{}, dbscan(work, points, settings.eps, settings.min_points)};
  if (settings.method == Method::kNearest) {
    return {{}, Codebook(work, job.centroids, settings.dims, settings.metric).label(points)};
  }
  return kmeans(work, points, job);
}

}  // namespace akin
