#include "src/core/clustering/kmeans.h"

#include <algorithm>

#include "src/core/clustering/assigner.h"
#include "src/core/clustering/lloyd.h"
#include "src/core/clustering/resident.h"
#include "src/core/clustering/resident_steps.h"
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
        coder_(points.has_few_dims() ? nullptr : std::make_unique<Coder>(points)) {}

  Clustering run(const std::vector<float>& init) {
    const size_t k = settings_.k;
    std::vector<Drawn> sample = draw_sample(
        work_, points_, init.empty() ? sample_size(k, points_.dims()) : k, settings_.seed);
    if (sample.size() < k || (sample.size() == k && init.empty())) {
      std::ranges::sort(sample, [this](const Drawn& a, const Drawn& b) {
        return points_.compare(a.point, b.point) < 0;
      });
      choose_steps(sample.size(), 0, settings_.method == Method::kKMeansLabels);
      for (const Drawn& drawn : sample) points_.append_place(drawn.point, steps_->centroids());
      return finish(false);
    }

    // Stragglers may double the sample.
    choose_steps(k, init.empty() ? std::min(2 * sample.size(), points_.size()) : 0, true);
    if (init.empty()) {
      start_from_seeds(std::move(sample));
    } else {
      start_from(init);
    }
    return finish(iterate_lloyd(
        settings_.max_iterations, [this] { return move_centroids(); },
        [this] { return steps_->assign() == 0; }));
  }

 private:
  void choose_steps(uint32_t k, uint32_t most_members, bool assigns) {
    if (coder_ && assigns) {
      resident_ = work_.device().hold_kmeans({point_set(work_, points_, *coder_), points_.fuzz(), k,
                                              most_members, Seeder::most_candidates(k)});
    }
    if (resident_) {
      load_points(work_, points_, *resident_);
      steps_ = std::make_unique<ResidentSteps>(work_, points_, *resident_, k);
    } else {
      steps_ = std::make_unique<Assigner>(work_, points_, coder_.get());
    }
  }

  void start_from(Floats centroids) {
    steps_->centroids() = work_.copy_of(centroids);
    steps_->assign();
  }

  std::span<float> centroid(size_t label) {
    return std::span(steps_->centroids()).subspan(label * points_.dims(), points_.dims());
  }

  Seeds seed(std::span<const Drawn> sample) {
    const size_t starts =
        affordable_starts(points_.size(), sample.size(), settings_.k, points_.dims());
    Seeder seeder(work_, points_, coder_.get(), resident_.get(), sample);
    Seeds seeds = choose_start(work_, points_, seeder, sample, settings_.k, settings_.seed, starts);
    start_from(seeds.centroids);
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
         steps_->farthest(sample.size(), kStragglerSquares * seeds.farthest_square)) {
      straggler.weight *= share;
      missed -= straggler.weight * straggler.key;
      sample.push_back(straggler);
    }
    if (missed > kStragglerShare * seeds.inertia) seed(sample);
  }

  /// Returns whether they have converged. An empty cluster restarts at one of the farthest points.
  bool move_centroids() {
    const kernels::Means& means = steps_->update();
    const size_t empty = std::ranges::count(means.sizes, 0);
    if (empty == 0) return moved_little(means);
    size_t label = 0;
    for (const Drawn& far : steps_->farthest(empty, 0)) {
      while (means.sizes[label] != 0) ++label;
      std::ranges::copy(points_.place(far.point, buffer_), centroid(label++).begin());
    }
    return false;
  }

  /// Each move is measured against the distance to the next centroid, since that decides which
  /// points change sides. A scale for the whole set, such as its variance, would be inflated by an
  /// outlier or by groups that lie far apart. Most steps are decided by the gaps that come
  /// with the means, which are no less than those distances, and the rest by a few centroids.
  bool moved_little(const kernels::Means& means) {
    const auto is_within_tolerance = [&](auto squared_gap_of) {
      const double allowed = settings_.tolerance / points_.dims();
      double moved = 0;
      for (size_t label = 0; label < settings_.k && moved <= allowed; ++label) {
        const double square = means.squared_shifts[label];
        if (square != 0) moved += square / squared_gap_of(label);
      }
      return moved <= allowed;
    };
    return settings_.k == 1 ||
           (is_within_tolerance([&](size_t label) { return means.squared_gaps[label]; }) &&
            is_within_tolerance([this](size_t label) { return squared_gap_to_next(label); }));
  }

  double squared_gap_to_next(size_t label) {
    double least = INFINITY;
    for (size_t other = 0; other < settings_.k; ++other) {
      if (other != label) least = std::min(least, squared_gap(centroid(label), centroid(other)));
    }
    work_.pause();
    return least;
  }

  Clustering finish(bool assigned) {
    if (settings_.method != Method::kKMeansLabels) return {std::move(steps_->centroids()), {}};
    if (!assigned) steps_->assign();
    return {std::move(steps_->centroids()), steps_->take_labels()};
  }

  ExecutionContext& work_;
  const Points& points_;
  const ClusterJob::Settings& settings_;
  std::unique_ptr<Coder> coder_;
  std::unique_ptr<kernels::ResidentKMeans> resident_;
  std::unique_ptr<LloydSteps> steps_;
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
