#include "kernels/selftest/resident_trial.h"

#include <numeric>
#include <random>
#include <utility>

#include "kernels/cpu/sums.h"
#include "kernels/cpu/thread_pool.h"
#include "kernels/reference/points.h"
#include "kernels/resident.h"

namespace akin::kernels {
namespace {

using Floats = std::span<const float>;

class Trial {
 public:
  Trial(Device& device, const ResidentTrial& trial)
      : device_(device), size_(trial), centre_(trial.dims, 0.01F) {
    // Float64 sums such values exactly, and they reach two planes. Each seventh point is the one
    // before it, so that distances tie.
    std::minstd_rand random(trial.seed + 1);
    for (size_t i = 0; i < size_t{trial.points} * trial.dims; ++i) {
      const auto whole = std::uniform_int_distribution(-(1 << 23), 1 << 23)(random) | 1;
      values_.push_back(i / trial.dims % 7 == 1 ? values_[i - trial.dims]
                                                : static_cast<float>(whole) * 0x1p-23F);
    }
    places_ = places_of(values_);
  }

  bool kmeans_agrees() {
    const auto job =
        device_.hold_kmeans({point_set(), is_cosine() ? 2e-6F : 0, size_.k, size_.points, size_.k});
    if (!job) return true;
    job->load(0, values_, threads_);
    std::vector<float> centroids(values_.begin(), values_.begin() + size_.k * size_.dims);
    job->write_means(0, centroids);
    std::vector<uint32_t> labels(size_.points, size_.k);
    return captures_agree(*job) && step_agrees(*job, centroids, labels) &&
           step_agrees(*job, centroids, labels);
  }

  bool dbscan_agrees() {
    constexpr uint32_t kMinPoints = 4;
    std::vector<double> nearest;
    for (uint32_t i = 0; i < size_.points; ++i) nearest.push_back(between(i, size_.points / 2));
    std::ranges::sort(nearest);
    const double eps = nearest[std::min(kMinPoints, size_.points - 1)];
    const auto reach = static_cast<float>((is_cosine() ? 2 * eps : eps * eps) * 1.001 + 1e-5);
    const auto job = device_.hold_dbscan({point_set(), eps, reach, kMinPoints});
    if (!job) return true;
    job->load(0, values_, threads_);
    std::vector<PointPair> kept(job->link(0, size_.points));
    job->read_kept(0, kept);
    std::vector<uint32_t> counts(size_.points);
    std::vector<uint32_t> found(size_.points);
    job->read_links(0, counts, found);

    std::vector<PointPair> pairs;
    std::vector<uint32_t> neighbours(size_.points, 1);
    for (uint32_t a = 0; a < size_.points; ++a) {
      for (uint32_t b = 0; b < a; ++b) {
        if (between(a, b) > eps) continue;
        pairs.push_back({a, b});
        ++neighbours[a];
        ++neighbours[b];
      }
    }
    for (uint32_t i = 0; i < size_.points; ++i) {
      if (found[i] > i ||
          std::min(counts[i] + 1, kMinPoints) != std::min(neighbours[i], kMinPoints))
        return false;
    }
    // Both must give the same clusters of core points, and the same other pairs.
    const auto resolve = [&](std::vector<uint32_t> links, std::span<const PointPair> joined) {
      const auto root = [&links](uint32_t i) {
        while (links[i] != i) i = links[i];
        return i;
      };
      std::vector<std::pair<uint32_t, uint32_t>> others;
      for (const auto [a, b] : joined) {
        if (std::min(neighbours[a], neighbours[b]) < kMinPoints) {
          others.emplace_back(a, b);
        } else {
          const auto [low, high] = std::minmax({root(a), root(b)});
          links[high] = low;
        }
      }
      std::ranges::sort(others);
      for (uint32_t& link : links) link = root(link);
      return std::pair(links, others);
    };
    return resolve(found, kept) == resolve(numbers(size_.points), pairs);
  }

 private:
  static std::vector<uint32_t> numbers(uint32_t count) {
    std::vector<uint32_t> all(count);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  bool is_cosine() const { return size_.metric == Metric::kCosine; }

  PointSet point_set() const {
    return {size_.metric, size_.points, centre_, [](size_t /*bytes*/) { return true; }};
  }

  const float* at(Floats vectors, size_t i) const { return &vectors[i * size_.dims]; }

  std::vector<float> places_of(std::vector<float> vectors) const {
    if (is_cosine()) reference::normalise(size_.dims, vectors);
    return vectors;
  }

  double square(const float* a, const float* b) const {
    return cpu::float64_sums().squared_difference(a, b, size_.dims);
  }

  double distance(const float* a, const float* b) const {
    const cpu::Sums& sums = cpu::float64_sums();
    return distance_from(size_.metric, sums.of(traits_of(size_.metric).summand)(a, b, size_.dims),
                         sums.dot(a, a, size_.dims), sums.dot(b, b, size_.dims));
  }

  double between(uint32_t a, uint32_t b) const { return distance(at(values_, a), at(values_, b)); }

  bool captures_agree(ResidentKMeans& job) {
    std::vector<uint32_t> members = numbers(size_.points);
    std::ranges::reverse(members);
    const std::vector<uint32_t> candidates = numbers(size_.k);
    std::vector<double> squares;
    std::vector<std::vector<Capture>> expected(size_.k);
    for (uint32_t member = 0; member < size_.points; ++member) {
      const float* place = at(places_, members[member]);
      const auto square_to = [&](uint32_t point) { return square(place, at(places_, point)); };
      squares.push_back(member == 0 ? INFINITY : square_to(0));
      for (uint32_t seed = 9; member > 0 && seed < size_.points; seed += 9)
        squares.back() = std::min(squares.back(), square_to(seed));
      for (const uint32_t candidate : candidates) {
        if (square_to(candidate) < squares.back())
          expected[candidate].push_back({member, square_to(candidate)});
      }
    }
    std::vector<std::vector<Capture>> captures(size_.k);
    job.set_sample(members);
    job.capture({candidates, squares, 0, size_.points, captures}, threads_);
    return captures == expected;
  }

  /// Takes the step on the host too.
  bool step_agrees(ResidentKMeans& job, std::vector<float>& centroids,
                   std::vector<uint32_t>& labels) const {
    const std::vector<float> before = centroids;
    const std::vector<float> centroid_places = places_of(centroids);
    Means means{std::vector<uint32_t>(size_.k), {}, {}};
    std::vector<double> sums(centroids.size());
    std::vector<double> squares;
    size_t moves = 0;
    for (uint32_t i = 0; i < size_.points; ++i) {
      const uint32_t label = std::ranges::min(numbers(size_.k), {}, [&](uint32_t other) {
        return distance(at(values_, i), at(centroids, other));
      });
      moves += std::exchange(labels[i], label) != label ? 1 : 0;
      ++means.sizes[label];
      squares.push_back(square(at(places_, i), at(centroid_places, label)));
      for (uint32_t dim = 0; dim < size_.dims; ++dim)
        sums[label * size_.dims + dim] += at(places_, i)[dim];
    }
    for (size_t label = 0; label < size_.k; ++label) {
      const double* sum = &sums[label * size_.dims];
      const double divisor = is_cosine()
                                 ? std::sqrt(std::inner_product(sum, sum + size_.dims, sum, 0.0))
                                 : means.sizes[label];
      for (size_t dim = 0; divisor != 0 && dim < size_.dims; ++dim)
        centroids[label * size_.dims + dim] = static_cast<float>(sum[dim] / divisor);
    }
    for (size_t label = 0; label < size_.k; ++label) {
      const float* mean = at(centroids, label);
      means.squared_shifts.push_back(square(mean, at(before, label)));
      means.squared_gaps.push_back(square(mean, at(centroids, (label + 1) % size_.k)));
    }

    const size_t half = size_.points / 2 / kResidentTile * kResidentTile;
    size_t found_moves = half > 0 ? job.assign(0, half) : 0;
    found_moves += job.assign(half, size_.points);
    std::vector<uint32_t> found_labels(labels.size());
    std::vector<float> found_means(centroids.size());
    std::vector<double> found_squares(squares.size());
    std::vector<float> found_centroids(before.size());
    job.read_centroids(0, found_centroids);
    job.read_labels(0, found_labels);
    job.read_means(0, found_means);
    job.read_squares(0, found_squares);
    return found_moves == moves && found_labels == labels && found_means == centroids &&
           found_centroids == before && found_squares == squares && job.means() == means;
  }

  Device& device_;
  ResidentTrial size_;
  cpu::ThreadPool threads_{1};
  std::vector<float> centre_;
  std::vector<float> values_;
  std::vector<float> places_;
};

}  // namespace

bool agrees(Device& device, const ResidentTrial& trial) {
  Trial run(device, trial);
  return (trial.metric == Metric::kL1 || run.kmeans_agrees()) && run.dbscan_agrees();
}

}  // namespace akin::kernels
