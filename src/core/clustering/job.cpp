#include "src/core/clustering/job.h"

#include "src/core/clustering/codebook.h"
#include "src/core/clustering/dbscan.h"
#include "src/core/clustering/kmeans.h"
#include "src/core/clustering/linkage.h"
#include "src/core/clustering/restarts.h"
#include "src/core/error.h"

namespace akin {
namespace {

void require(bool condition, const char* message) {
  if (!condition) throw Error(Error::kBadParameter, message);
}

/// The figures here are the sizes of the arrays that the algorithms keep, rounded up.
uint64_t dbscan_bytes(uint64_t vectors, uint32_t dims) {
  constexpr uint64_t kPointBytes = 32;  // the tree's order and keys, counts, links and labels
  if (has_few_dims(dims)) return vectors * (kPointBytes + 6 * dims);  // with places and boxes
  constexpr uint64_t kKeptPairBytes = 2 * 128;                        // while their vector grows
  constexpr uint64_t kPanelBytes = uint64_t{16} << 20;
  constexpr uint64_t kContactBytes = 100;  // for each row of the panel, against one leaf
  const uint64_t record = kernels::point_bytes(dims);
  const uint64_t panel_rows = std::min(vectors, kPanelBytes / record + kProductLeafPoints);
  return vectors * (kPointBytes + kKeptPairBytes + dims / 16) +
         panel_rows * (2 * record + kContactBytes);
}

/// Beyond a codebook: the clusters' sums, the centroids of the step before, and the seeding.
uint64_t kmeans_bytes(uint64_t k, uint32_t dims, uint64_t vectors) {
  constexpr uint64_t kValueBytes = 40;     // three planes of sums, and four copies in float32
  constexpr uint64_t kClusterBytes = 400;  // the list of those planes, and the drift
  constexpr uint64_t kMemberBytes = 256;   // its weight and distance, and who would capture it
  const uint64_t sample = std::min<uint64_t>(vectors, sample_size(k, dims));
  const bool restarts = affordable_starts(vectors, sample, k, dims) > 1;
  return k * (kClusterBytes + kValueBytes * dims) +
         sample * (kMemberBytes + (restarts ? 8 : 2) * kernels::point_bytes(dims));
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
  if (settings.method == Method::kNearest) return pass * (settings.k + 256);
  return 16 * pass * (std::min<double>(settings.k, count) + 256);
}

uint64_t working_bytes(const ClusterJob::Settings& settings, size_t vectors, size_t threads) {
  constexpr uint64_t kStackAndSlack = uint64_t{2} << 20;
  const uint64_t shared =
      kStackAndSlack + (settings.metric == Metric::kCosine ? vectors * sizeof(double) : 0);
  if (settings.method == Method::kDbscan) return shared + dbscan_bytes(vectors, settings.dims);
  const bool labels_only = settings.method == Method::kNearest;
  const uint64_t k = labels_only ? settings.k : std::min<uint64_t>(settings.k, vectors);
  const uint64_t classifying = shared + Codebook::working_bytes(k, settings.dims, vectors, threads);
  return classifying + (labels_only ? 0 : kmeans_bytes(k, settings.dims, vectors));
}

Clustering cluster(ExecutionContext& work, const ClusterJob& job, Floats vectors) {
  const ClusterJob::Settings& settings = job.settings;
  const Points points(work, vectors, settings.dims, settings.metric);
  if (settings.method == Method::kDbscan)
    return {{}, dbscan(work, points, settings.eps, settings.min_points)};
  if (settings.method == Method::kNearest) {
    return {
        {},
        Codebook(work, work.copy_of(job.centroids), settings.dims, settings.metric).label(points)};
  }
  return kmeans(work, points, job);
}

}  // namespace akin
