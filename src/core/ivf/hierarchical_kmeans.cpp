#include "src/core/ivf/hierarchical_kmeans.h"

#include <algorithm>
#include <utility>

#include "src/core/clustering/lloyd.h"
#include "src/core/ivf/centroid_index.h"

namespace akin {
namespace {

/// More steps hardly change the rows that a search scans.
constexpr uint32_t kIterations = 8;
/// Up to here, two levels and their polishing would cost as much as one level.
constexpr size_t kMostFlatCentroids = 256;

/// Runs Lloyd's iteration from the centroids as they are.
void refine(ExecutionContext& work, CodedPoints points, Picks picks, uint32_t iterations,
            Centroids& centroids) {
  std::vector<uint32_t> labels;
  const auto assign = [&] {
    const std::vector<uint32_t> before =
        std::exchange(labels, CentroidIndex(work, centroids).label(work, points, picks));
    return before == labels;
  };
  const auto update = [&] {
    centroids.move_to_means(work, points, Members(picks, labels, centroids.size()));
    return false;
  };
  assign();
  iterate_lloyd(iterations, update, assign);
}

Centroids flat_kmeans(ExecutionContext& work, CodedPoints points, Picks picks, size_t count) {
  const std::vector<uint32_t> sample = sample_picks(picks, kRowsPerCentroid * count);
  Centroids centroids(points.dims);
  for (const uint32_t seed : sample_picks(sample, count)) centroids.append(points, seed);
  refine(work, points, sample, kIterations, centroids);
  return centroids;
}

}  // namespace

void add_hierarchy(ExecutionContext& work, CodedPoints points, Picks picks, size_t count,
                   Centroids& leaves) {
  if (count == 0) return;
  if (count <= kMostFlatCentroids) return leaves.append(flat_kmeans(work, points, picks, count));
  const Centroids branches =
      flat_kmeans(work, points, picks, std::min(kMostBranches, count / kernels::kBlockRows));
  const Members members(picks, CentroidPanel(branches).label(work, points, picks), branches.size());
  Shares shares(count, picks.size());
  for (size_t branch = 0; branch < members.size(); ++branch) {
    const Picks own = members[branch];
    const size_t share = shares.next(own.size());
    add_hierarchy(
        work, points, own,
        is_undivided(own.size(), picks.size()) ? std::min(share, kMostFlatCentroids) : share,
        leaves);
  }
}

Centroids train_centroids(ExecutionContext& work, CodedPoints points, Picks picks, size_t count) {
  count = std::clamp<size_t>(count, 1, picks.size());
  const std::vector<uint32_t> sample = sample_picks(picks, kRowsPerCentroid * count);
  Centroids centroids(points.dims);
  add_hierarchy(work, points, sample, count, centroids);
  if (count > kMostFlatCentroids) refine(work, points, sample, kPolishIterations, centroids);
  return centroids;
}

}  // namespace akin
