#include "src/core/clustering/kmeans.h"

#include <algorithm>

#include "src/core/clustering/assigner.h"
#include "src/core/clustering/lloyd.h"
#include "src/core/clustering/restarts.h"
#include "src/core/error.h"

namespace akin {
namespace {

constexpr size_t kSamplePerCluster = 64;
constexpr size_t kSmallestSample = 4096;
/// Of the sample's size times the dimensions, unless k needs more.
constexpr size_t kMaxSampleValues = size_t{1} << 27;
/// A point is a straggler if its squared distance is this many times the sample's greatest. They
/// are worth seeding again if they add this share to the inertia.
constexpr double kStragglerSquares = 4;
constexpr double kStragglerShare = 0.001;

class ExactKMeans {
 public:
  ExactKMeans(ExecutionContext& work, const Points& points, const ClusterJob::Settings& settings)
      : work_(work),
        points_(points),
        settings_(settings),
        coder_(points.has_few_dims() ? nullptr : std::make_unique<Coder>(points)),
        assigner_(work, points, coder_.get()) {}

  Clustering run(const std::vector<float>& init) {
    const size_t k = settings_.k;
    std::vector<Drawn> sample = draw_sample(
        work_, points_, init.empty() ? sample_size(k, points_.dims()) : k, settings_.seed);
    if (sample.size() < k || (sample.size() == k && init.empty())) {
      std::ranges::sort(sample, [this](const Drawn& a, const Drawn& b) {
        return points_.compare(a.point, b.point) < 0;
      });
      for (const Drawn& drawn : sample) points_.append_place(drawn.point, centroids_);
      return finish(false);
    }

    if (init.empty()) {
      start_from_seeds(std::move(sample));
    } else {
      assigner_.assign(centroids_ = init);
    }
    return finish(iterate_lloyd(
        settings_.max_iterations, [this] { return move_centroids(); },
        [this] { return assigner_.assign(centroids_) == 0; }));
  }

 private:
  std::span<float> centroid(size_t label) {
    return std::span(centroids_).subspan(label * points_.dims(), points_.dims());
  }

  Seeds seed(std::span<const Drawn> sample) {
    const size_t starts =
        affordable_starts(points_.size(), sample.size(), settings_.k, points_.dims());
    Seeds seeds =
        choose_start(work_, points_, coder_.get(), sample, settings_.k, settings_.seed, starts);
    assigner_.assign(centroids_ = seeds.centroids);
    return seeds;
  }

  /// A sample can miss a few remote points that k-means++ over all of them would find. The first
  /// assignment shows those, and they then join the sample.
  void start_from_seeds(std::vector<Drawn> sample) {
    const Seeds seeds = seed(sample);
    double sampled = 0;
    for (const Drawn& drawn : sample) sampled += drawn.weight;
    const double share = sampled / static_cast<double>(points_.size());
    if (share == 1) return;

    double missed = 0;
    for (Drawn straggler :
         assigner_.farthest(sample.size(), kStragglerSquares * seeds.farthest_square)) {
      straggler.weight *= share;
      missed -= straggler.weight * straggler.key;
      sample.push_back(straggler);
    }
    if (missed > kStragglerShare * seeds.inertia) seed(sample);
  }

  /// Returns whether they have converged. An empty cluster restarts at one of the farthest points.
  bool move_centroids() {
    const uint32_t dims = points_.dims();
    const std::vector<ExactSum>& sums = assigner_.sums();
    const std::vector<float> before = centroids_;
    work_.in_parallel(sums.size(), grain_for(4 * dims), [&](size_t first, size_t last) {
      std::vector<double> total(dims);
      for (size_t label = first; label < last; ++label) {
        sums[label].total(total);
        set_mean(total, static_cast<double>(sums[label].count), points_.metric(),
                 centroid(label).data());
      }
    });

    const size_t empty = std::ranges::count(sums, 0, &ExactSum::count);
    if (empty == 0) return moved_little(before);
    size_t label = 0;
    for (const Drawn& far : assigner_.farthest(empty, 0)) {
      while (sums[label].count != 0) ++label;
      std::ranges::copy(points_.place(far.point, buffer_), centroid(label++).begin());
    }
    return false;
  }

  /// Each move is measured against the distance to the next centroid, since that decides which
  /// points change sides. A scale for the whole set, such as its variance, would be inflated by an
  /// outlier or by groups that lie far apart. Most steps are decided by their first few centroids.
  bool moved_little(Floats before) {
    const uint32_t dims = points_.dims();
    const double allowed = settings_.tolerance / dims;
    double moved = 0;
    for (size_t label = 0; label < settings_.k && moved <= allowed; ++label) {
      const double square = squared_gap(before.subspan(label * dims, dims), centroid(label));
      if (square == 0) continue;
      moved += square / squared_gap_to_next(label);
      work_.pause();
    }
    return moved <= allowed;
  }

  double squared_gap_to_next(size_t label) {
    double least = INFINITY;
    for (size_t other = 0; other < settings_.k; ++other) {
      if (other != label) least = std::min(least, squared_gap(centroid(label), centroid(other)));
    }
    return least;
  }

  Clustering finish(bool assigned) {
    if (settings_.method != Method::kKMeansLabels) return {std::move(centroids_), {}};
    if (!assigned) assigner_.assign(centroids_);
    return {std::move(centroids_), assigner_.take_labels()};
  }

  ExecutionContext& work_;
  const Points& points_;
  const ClusterJob::Settings& settings_;
  std::unique_ptr<Coder> coder_;
  Assigner assigner_;
  std::vector<float> centroids_;
  std::vector<float> buffer_;
};

}  // namespace

size_t sample_size(size_t k, size_t dims) {
  return std::max(
      2 * k, std::min(std::max(kSamplePerCluster * k, kSmallestSample), kMaxSampleValues / dims));
}

void check_centroid_limits(size_t k, size_t dims) {
  if (k > kMaxClusters || k * dims > kMaxCentroidValues) {
    throw Error(Error::kPastLimit,
                "cannot have " + std::to_string(k) + " centroids of " + std::to_string(dims) +
                    " dimensions",
                "The limit is " + std::to_string(kMaxClusters) + " centroids, and " +
                    std::to_string(kMaxCentroidValues) + " values in all.");
  }
}

Clustering kmeans(ExecutionContext& work, const Points& points, const ClusterJob& job) {
  return ExactKMeans(work, points, job.settings).run(job.centroids);
}

}  // namespace akin
