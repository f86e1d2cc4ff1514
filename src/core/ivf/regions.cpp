#include "src/core/ivf/regions.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/cpu/sums.h"
#include "src/core/clustering/lloyd.h"

namespace akin {
namespace {

/// The share of its limit that the average group gets, which leaves a region room to grow.
constexpr double kFill = 0.75;
/// No group exceeds the average by more than this factor, or some would be left nearly empty.
constexpr double kMostOverAverage = 1.2;
constexpr uint32_t kIterations = 8;
/// Nearly every centroid finds room in one of so many nearest groups.
constexpr uint32_t kChoices = 8;

/// Into how many parts to divide a load.
size_t parts_for(uint64_t load, uint64_t limit) {
  if (load <= limit) return 1;
  return std::max<size_t>(
      kernels::groups_for(load, limit),
      std::lround(static_cast<double>(load) / (kFill * static_cast<double>(limit))));
}

/// Capacity-constrained k-means. Its assignment is greedy: the points that lose most by not getting
/// their nearest group choose first.
class ConstrainedKMeans {
 public:
  /// loads[i] is that of picks[i], and is at most the limit.
  ConstrainedKMeans(ExecutionContext& work, CodedPoints points, Picks picks,
                    std::span<const uint64_t> loads, uint64_t limit)
      : work_(work), points_(points), picks_(picks), loads_(loads), means_(points.dims) {
    const uint64_t total = std::reduce(loads.begin(), loads.end());
    for (const uint32_t seed : sample_picks(picks, parts_for(total, limit)))
      means_.append(points, seed);
    const double average = static_cast<double>(total) / static_cast<double>(means_.size());
    capacity_ = std::clamp(static_cast<uint64_t>(kMostOverAverage * average),
                           std::ranges::max(loads), limit);
  }

  CentroidGroups run() && {
    assign();
    const auto update = [this] {
      means_.move_to_means(work_, points_, Members(picks_, labels_, means_.size()));
      return false;
    };
    iterate_lloyd(kIterations, update, [this] { return assign(); });
    Members members(picks_, labels_, means_.size());
    return {std::move(means_), std::move(members)};
  }

 private:
  /// Returns whether every point stayed in its group.
  bool assign() {
    const CentroidPanel panel(means_);
    const uint32_t count = std::min(kChoices, panel.size());
    std::vector<kernels::Key> choices(picks_.size() * count);
    std::vector<kernels::Key> turns(picks_.size());
    const size_t grain = CentroidPanel::grain(points_.dims, panel.size());
    work_.in_parallel(picks_.size(), grain, [&](size_t first, size_t last) {
      panel.find_nearest(points_, picks_.subspan(first, last - first), count,
                         &choices[first * count]);
      for (size_t i = first; i < last; ++i) {
        const float loss = kernels::key_bound(choices[i * count + std::min(1U, count - 1)]) -
                           kernels::key_bound(choices[i * count]);
        turns[i] = kernels::make_key(kernels::ordered_bits(-loss), i);
      }
    });
    std::ranges::sort(turns);

    held_.assign(means_.size(), 0);
    std::vector<uint32_t> labels(picks_.size());
    for (const kernels::Key turn : turns) {
      const uint32_t i = kernels::key_row(turn);
      const std::span own = std::span(choices).subspan(size_t{i} * count, count);
      const auto choice = std::ranges::find_if(
          own, [&](uint32_t group) { return has_room(group, i); }, kernels::key_row);
      labels[i] = choice != own.end() ? kernels::key_row(*choice) : nearest_with_room(i);
      held_[labels[i]] += loads_[i];
    }
    std::swap(labels, labels_);
    return labels == labels_;
  }

  bool has_room(size_t group, size_t i) const { return held_[group] + loads_[i] <= capacity_; }

  /// If there is none, the point starts a new group.
  uint32_t nearest_with_room(size_t i) {
    work_.pause();
    std::vector<uint32_t> open = all_picks(means_.size());
    std::erase_if(open, [&](uint32_t group) { return !has_room(group, i); });
    if (open.empty()) {
      means_.append(points_, picks_[i]);
      held_.push_back(0);
      return means_.size() - 1;
    }
    // The point stands as the one centroid, to which the groups' means are compared.
    std::vector<kernels::Key> scores(open.size());
    CentroidPanel(points_, picks_.subspan(i, 1))
        .find_nearest(means_.points(), open, 1, scores.data());
    for (size_t at = 0; at < open.size(); ++at) {
      const float norm = means_.points().terms(open[at]).norm;
      scores[at] = kernels::make_key(
          kernels::ordered_bits(kernels::key_bound(scores[at]) + norm * norm), open[at]);
    }
    return kernels::key_row(std::ranges::min(scores));
  }

  ExecutionContext& work_;
  CodedPoints points_;
  Picks picks_;
  std::span<const uint64_t> loads_;
  uint64_t capacity_;
  Centroids means_;
  std::vector<uint32_t> labels_;
  std::vector<uint64_t> held_;  // the load of each group
};

/// A nearest-neighbour tour: each pick is followed by the nearest that is left.
std::vector<uint32_t> tour(CodedPoints points, Picks picks) {
  const size_t dims = points.dims;
  std::vector<float> values(picks.size() * dims);
  for (size_t i = 0; i < picks.size(); ++i) points.add_to(&values[i * dims], picks[i]);
  std::vector<uint32_t> order = all_picks(picks.size());
  std::vector<double> squares;
  for (auto at = order.begin(); order.end() - at > 1; ++at) {
    squares.clear();
    for (auto other = at + 1; other != order.end(); ++other) {
      squares.push_back(kernels::cpu::float32_sums().squared_difference(
          &values[*at * dims], &values[*other * dims], dims));
    }
    std::iter_swap(at + 1, at + 1 + (std::ranges::min_element(squares) - squares.begin()));
  }
  for (uint32_t& position : order) position = picks[position];
  return order;
}

}  // namespace

RegionPlan plan_regions(ExecutionContext& work, const Centroids& centroids,
                        std::span<const uint64_t> rows, uint32_t region_rows) {
  RegionPlan plan;
  const auto add_cell = [&plan](uint32_t cell, uint64_t size) {
    plan.ends.push_back(plan.start(plan.cells.size()) + size);
    plan.cells.push_back(cell);
  };

  // A cell's load is the greater of its shares of the two limits, so that one sum keeps both.
  std::vector<uint32_t> whole;
  std::vector<uint64_t> loads;
  for (uint32_t cell = 0; cell < rows.size(); ++cell) {
    if (rows[cell] > region_rows) {
      const size_t pieces = std::min(parts_for(rows[cell], region_rows), rows[cell]);
      for (size_t piece = 0; piece < pieces; ++piece) {
        add_cell(cell, (rows[cell] + piece) / pieces);
        plan.region_ends.push_back(plan.cells.size());
      }
    } else if (rows[cell] > 0) {
      whole.push_back(cell);
      loads.push_back(std::max<uint64_t>(rows[cell] * kMaxRegionCells, region_rows));
    }
  }
  if (whole.empty()) return plan;

  const uint64_t limit = uint64_t{region_rows} * kMaxRegionCells;
  const uint64_t whole_rows =
      std::transform_reduce(whole.begin(), whole.end(), uint64_t{0}, std::plus(),
                            [&](uint32_t cell) { return rows[cell]; });
  if (whole.size() <= kMaxRegionCells && whole_rows <= region_rows) std::ranges::fill(loads, 1);
  const Members regions =
      ConstrainedKMeans(work, centroids.points(), whole, loads, limit).run().members;
  for (size_t region = 0; region < regions.size(); ++region) {
    if (regions[region].empty()) continue;
    work.pause();
    for (const uint32_t cell : tour(centroids.points(), regions[region]))
      add_cell(cell, rows[cell]);
    plan.region_ends.push_back(plan.cells.size());
  }
  return plan;
}

CentroidGroups group_centroids(ExecutionContext& work, const Centroids& centroids) {
  const std::vector<uint32_t> picks = all_picks(centroids.size());
  const std::vector<uint64_t> loads(centroids.size(), 1);
  return ConstrainedKMeans(work, centroids.points(), picks, loads, kMaxRegionCells).run();
}

}  // namespace akin
