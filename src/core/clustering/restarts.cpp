#include "src/core/clustering/restarts.h"

#include <algorithm>

#include "src/core/clustering/codebook.h"
#include "src/core/clustering/lloyd.h"

namespace akin {
namespace {

constexpr size_t kMostStarts = 6;
constexpr size_t kSteps = 8;
/// All starts together may cost this many passes over the points, or else about this many
/// nanoseconds.
constexpr double kPasses = 2;
constexpr double kFreeNanoseconds = 1e7;

/// Moves the seeds by weighted means, and sets their inertia.
void polish(ExecutionContext& work, const Points& members, std::span<const Drawn> sample,
            Metric metric, Seeds& seeds) {
  const uint32_t dims = members.dims();
  std::vector<uint32_t> labels;
  const auto assign = [&] {
    const std::vector<uint32_t> before =
        std::exchange(labels, Codebook(work, seeds.centroids, dims, metric).label(members));
    return before == labels;
  };
  const auto update = [&] {
    std::vector<double> sums(seeds.centroids.size());
    std::vector<double> weights(sums.size() / dims);
    for (size_t i = 0; i < sample.size(); ++i) {
      weights[labels[i]] += sample[i].weight;
      for (uint32_t dim = 0; dim < dims; ++dim)
        sums[labels[i] * dims + dim] += sample[i].weight * members[i][dim];
    }
    for (size_t label = 0; label < weights.size(); ++label) {
      set_mean(std::span(sums).subspan(label * dims, dims), weights[label], metric,
               &seeds.centroids[label * dims]);
    }
    return false;
  };
  assign();
  iterate_lloyd(kSteps, update, assign);
  seeds.inertia = 0;
  for (size_t i = 0; i < sample.size(); ++i) {
    seeds.inertia +=
        sample[i].weight *
        squared_gap(members[i], Floats(seeds.centroids).subspan(labels[i] * dims, dims));
  }
}

}  // namespace

size_t affordable_starts(size_t points, size_t sample, size_t k, size_t dims) {
  const double point_nanoseconds =
      20 + static_cast<double>(dims) / 2 + static_cast<double>(k * (dims + 16)) / 400;
  const double budget =
      std::max(kPasses * static_cast<double>(points), kFreeNanoseconds / point_nanoseconds);
  const auto starts = static_cast<size_t>(budget / static_cast<double>(2 * kSteps * sample));
  return k == 1 ? 1 : std::clamp<size_t>(std::min(starts, 2 + sample / 16), 1, kMostStarts);
}

Seeds choose_start(ExecutionContext& work, const Points& points, Seeder& seeder,
                   std::span<const Drawn> sample, size_t k, uint64_t seed, size_t starts) {
  Random random(seed);
  if (starts == 1) return seeder.choose(k, random);

  std::vector<float> places;
  for (const Drawn& drawn : sample) points.append_place(drawn.point, places);
  const Points members(work, places, points.dims(), points.metric());
  Seeds best;
  for (size_t start = 0; start < starts; ++start) {
    Seeds seeds = seeder.choose(k, random);
    polish(work, members, sample, points.metric(), seeds);
    if (start == 0 || seeds.inertia < best.inertia) best = std::move(seeds);
  }
  return best;
}

}  // namespace akin
