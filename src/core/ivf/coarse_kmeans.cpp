#include "src/core/ivf/coarse_kmeans.h"

#include <cassert>

#include "src/core/ivf/centroid_index.h"
#include "src/core/ivf/hierarchical_kmeans.h"

namespace akin {

void Partition::add_cell(const Centre& centre, const Centroids& all, uint32_t centroid,
                         Picks members) {
  centroids.insert(centroids.end(), centre.values.begin(), centre.values.end());
  all.points().add_to(&centroids[ends.size() * centre.values.size()], centroid);
  rows.insert(rows.end(), members.begin(), members.end());
  ends.push_back(rows.size());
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

std::vector<uint32_t> shaping_rows(const EncodedRows& input, Picks rows) {
  std::vector<uint32_t> shaping;
  shaping.reserve(rows.size());
  std::ranges::copy_if(rows, std::back_inserter(shaping),
                       [&input](uint32_t row) { return !is_held_out(input.rows[row].label); });
  if (shaping.empty()) shaping.assign(rows.begin(), rows.end());
  return shaping;
}

Partition partition(ExecutionContext& work, const EncodedRows& input, std::vector<uint32_t> rows,
                    CellSizes sizes) {
  assert(!rows.empty() && sizes.cell_rows > 0 && sizes.region_rows > 0);
  if (!std::ranges::is_sorted(rows)) std::ranges::sort(rows);
  const Centroids centroids =
      train_centroids(work, input.coded(), shaping_rows(input, rows), sizes.cells_for(rows.size()));
  return partition(work, input, std::move(rows), centroids, sizes.region_rows);
}

Partition partition(ExecutionContext& work, const EncodedRows& input, std::vector<uint32_t> rows,
                    const Centroids& centroids, uint32_t region_rows) {
  const CodedPoints points = input.coded();
  const Members members(rows, CentroidIndex(work, centroids).label(work, points, rows),
                        centroids.size());
  std::vector<uint64_t> counts(members.size());
  for (size_t cell = 0; cell < counts.size(); ++cell) counts[cell] = members[cell].size();
  const RegionPlan plan = plan_regions(work, centroids, counts, region_rows);

  Partition result{.rows = std::move(rows), .region_ends = plan.region_ends};
  result.rows.clear();
  result.centroids.reserve(plan.cells.size() * input.dims());
  Picks left;  // of a cell, which may have been cut
  for (size_t i = 0; i < plan.cells.size(); ++i) {
    if (left.empty()) left = members[plan.cells[i]];
    const size_t size = plan.ends[i] - plan.start(i);
    result.add_cell(input.centre, centroids, plan.cells[i], left.first(size));
    left = left.subspan(size);
  }
  return result;
}

}  // namespace akin
