#include "src/core/ivf/coarse_kmeans.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "src/core/clustering/lloyd.h"
#include "src/core/ivf/centroid_index.h"

namespace akin {
namespace {

constexpr size_t kRowsPerCentroid = 64;
constexpr uint32_t kIterations = 8;
constexpr size_t kMostFlatCentroids = 256;
constexpr size_t kMostBranches = 64;
constexpr uint32_t kPolishIterations = 2;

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

/// Divides the picks among branches, and gives each its share of the centroids.
void add_hierarchy(ExecutionContext& work, CodedPoints points, Picks picks, size_t count,
                   Centroids& leaves) {
  if (count <= kMostFlatCentroids) return leaves.append(flat_kmeans(work, points, picks, count));
  const Centroids branches =
      flat_kmeans(work, points, picks, std::min(kMostBranches, count / kernels::kBlockRows));
  const Members members(picks, CentroidPanel(branches).label(work, points, picks), branches.size());
  size_t rows = 0;
  for (size_t branch = 0, given = 0; branch < members.size(); ++branch) {
    const Picks own = members[branch];
    rows += own.size();
    const size_t share = rows * count / picks.size() - given;
    given += share;
    // Rows that k-means could hardly divide, such as identical ones, must not be tried for ever.
    const bool stuck = own.size() > picks.size() / 10 * 9;
    if (share > 0)
      add_hierarchy(work, points, own, stuck ? std::min(share, kMostFlatCentroids) : share, leaves);
  }
}

}  // namespace

Centroids train_centroids(ExecutionContext& work, CodedPoints points, Picks picks, size_t count) {
  count = std::clamp<size_t>(count, 1, picks.size());
  const std::vector<uint32_t> sample = sample_picks(picks, kRowsPerCentroid * count);
  Centroids centroids(points.dims);
  add_hierarchy(work, points, sample, count, centroids);
  if (count > kMostFlatCentroids) refine(work, points, sample, kPolishIterations, centroids);
  return centroids;
}

Region Partition::region(size_t number) const {
  const size_t dims = centroids.size() / ends.size();
  const size_t first = number == 0 ? 0 : region_ends[number - 1];
  const size_t last = region_ends[number];
  const size_t first_row = first == 0 ? 0 : ends[first - 1];
  Region region{Floats(centroids).subspan(first * dims, (last - first) * dims),
                Picks(rows).subspan(first_row, ends[last - 1] - first_row),
                {}};
  for (size_t cell = first; cell < last; ++cell) region.ends.push_back(ends[cell] - first_row);
  return region;
}

Partition partition(ExecutionContext& work, const EncodedRows& input, std::vector<uint32_t> rows,
                    CellSizes sizes) {
  assert(!rows.empty() && sizes.cell_rows > 0 && sizes.region_rows > 0);
  if (!std::ranges::is_sorted(rows)) std::ranges::sort(rows);
  const CodedPoints points = input.coded();
  std::vector<uint32_t> shaping;
  std::ranges::copy_if(rows, std::back_inserter(shaping),
                       [&input](uint32_t row) { return !is_held_out(input.rows[row].label); });
  const Centroids centroids =
      train_centroids(work, points, shaping.empty() ? rows : shaping,
                      (rows.size() + sizes.cell_rows / 2) / sizes.cell_rows);

  const Members members(rows, CentroidIndex(work, centroids).label(work, points, rows),
                        centroids.size());
  std::vector<uint64_t> counts(members.size());
  for (size_t cell = 0; cell < counts.size(); ++cell) counts[cell] = members[cell].size();
  RegionPlan plan = plan_regions(work, centroids, counts, sizes.region_rows);

  Partition result{{}, std::move(rows), std::move(plan.ends), std::move(plan.region_ends)};
  result.rows.clear();
  for (size_t i = 0; i < plan.cells.size(); ++i) {
    const uint32_t cell = plan.cells[i];
    if (i == 0 || cell != plan.cells[i - 1])
      result.rows.insert(result.rows.end(), members[cell].begin(), members[cell].end());
    result.centroids.insert(result.centroids.end(), input.centre.values.begin(),
                            input.centre.values.end());
    centroids.points().add_to(&result.centroids[i * input.dims()], cell);
  }
  return result;
}

}  // namespace akin
