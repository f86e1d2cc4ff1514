#include "src/core/clustering/kd_tree.h"

#include <array>
#include <memory>
#include <mutex>

namespace akin {
namespace {

constexpr size_t kProbes = 32;
/// A level's tasks hold about this many points each.
constexpr size_t kTaskPoints = 8192;
/// One thread splits a node of this size in about 10 ms. A larger one is split with pauses.
constexpr size_t kMaxTaskPoints = size_t{1} << 19;

/// The dimension in which some of the points spread most.
uint32_t widest_dimension(const Points& points, std::span<const uint32_t> rows) {
  const size_t probes = std::min(rows.size(), kProbes);
  std::vector<double> spreads(points.dims());
  for (size_t i = 1; i < probes; ++i) {
    const uint32_t a = rows[(i - 1) * rows.size() / probes];
    const uint32_t b = rows[(i * (probes / 2 + 1) % probes) * rows.size() / probes];
    for (uint32_t dim = 0; dim < points.dims(); ++dim) {
      spreads[dim] += std::abs(double{points.coordinate(a, dim)} - points.coordinate(b, dim));
    }
  }
  return std::ranges::max_element(spreads) - spreads.begin();
}

/// The value that sorting would put at `rank`, by radix selection from the highest digit down.
uint32_t select(ExecutionContext& work, std::span<const uint32_t> values, size_t rank) {
  constexpr uint32_t kDigitBits = 11;  // three passes, with counts that fit the first-level cache
  using Counts = std::array<uint32_t, size_t{1} << kDigitBits>;
  uint64_t prefix = 0;
  for (const uint32_t shift : {2 * kDigitBits, kDigitBits, 0U}) {
    prefix <<= kDigitBits;
    Counts counts = {};
    std::mutex mutex;
    work.in_parallel(values.size(), 8 * kTaskPoints, [&](size_t first, size_t last) {
      Counts own = {};
      for (size_t i = first; i < last; ++i) {
        const uint64_t digit = (values[i] >> shift) - prefix;
        if (digit < own.size()) ++own[digit];
      }
      const std::lock_guard lock(mutex);
      std::ranges::transform(counts, own, counts.begin(), std::plus());
    });
    for (size_t digit = 0; rank >= counts[digit]; ++digit, ++prefix) rank -= counts[digit];
  }
  return prefix;
}

}  // namespace

KdTree::KdTree(ExecutionContext& work, const Points& points, std::vector<uint32_t> order,
               uint32_t leaf_points)
    : dims_(points.dims()), taxicab_(points.metric() == Metric::kL1), order_(std::move(order)) {
  nodes_.reserve(2 * kernels::groups_for(order_.size(), leaf_points));
  nodes_.push_back({0, static_cast<uint32_t>(order_.size())});
  for (size_t level = 0, end = 1; level < end; level = std::exchange(end, nodes_.size())) {
    for (size_t i = level; i < end; ++i, work.tick()) {
      const Node node = nodes_[i];
      if (node.size() <= leaf_points) continue;
      const uint32_t middle =
          node.first + kernels::groups_for(node.size(), leaf_points) / 2 * leaf_points;
      nodes_[i].left = nodes_.size();
      nodes_.push_back({node.first, middle});
      nodes_.push_back({middle, node.last});
      if (node.size() > kMaxTaskPoints) split_in_parallel(work, points, nodes_[i]);
    }
    work.in_parallel(end - level, kTaskPoints / nodes_[level].size() + 1,
                     [&](size_t first, size_t last) {
                       for (size_t i = level + first; i < level + last; ++i) {
                         if (!nodes_[i].is_leaf() && nodes_[i].size() <= kMaxTaskPoints)
                           split(points, nodes_[i]);
                       }
                     });
  }
  fit_boxes(work, points);
}

void KdTree::split(const Points& points, const Node& node) {
  const std::span rows = std::span(order_).subspan(node.first, node.size());
  const uint32_t dim = widest_dimension(points, rows);
  std::vector<kernels::Key> keys(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    keys[i] = kernels::make_key(kernels::ordered_bits(points.coordinate(rows[i], dim)), i);
  }
  std::ranges::nth_element(keys, keys.begin() + nodes_[node.left].size());
  for (kernels::Key& key : keys) key = rows[kernels::key_row(key)];
  std::ranges::copy(keys, rows.begin());
}

/// Partitions the rows stably into those below, at and above the median, so the order does not
/// depend on the threads.
void KdTree::split_in_parallel(ExecutionContext& work, const Points& points, const Node& node) {
  const std::span rows = std::span(order_).subspan(node.first, node.size());
  const uint32_t dim = widest_dimension(points, rows);
  const auto values = std::make_unique_for_overwrite<uint32_t[]>(rows.size());
  const auto old_rows = std::make_unique_for_overwrite<uint32_t[]>(rows.size());
  work.in_parallel(rows.size(), kTaskPoints, [&](size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) {
      values[i] = kernels::ordered_bits(points.coordinate(rows[i], dim));
      old_rows[i] = rows[i];
    }
  });
  const uint32_t median = select(work, {values.get(), rows.size()}, nodes_[node.left].size());
  const auto side_of = [&](size_t i) { return int{values[i] >= median} + int{values[i] > median}; };

  // For each task and side, first the number of its rows, and then where they go.
  std::vector<std::array<uint32_t, 3>> starts(kernels::groups_for(rows.size(), kTaskPoints));
  work.in_parallel(rows.size(), kTaskPoints, [&](size_t first, size_t last) {
    std::array<uint32_t, 3> counts = {};
    for (size_t i = first; i < last; ++i) ++counts[side_of(i)];
    starts[first / kTaskPoints] = counts;
  });
  for (uint32_t side = 0, start = 0; side < 3; ++side) {
    for (auto& task : starts) {
      const uint32_t count = std::exchange(task[side], start);
      start += count;
    }
  }
  work.in_parallel(rows.size(), kTaskPoints, [&](size_t first, size_t last) {
    std::array<uint32_t, 3> next = starts[first / kTaskPoints];
    for (size_t i = first; i < last; ++i) rows[next[side_of(i)]++] = old_rows[i];
  });
}

void KdTree::fit_boxes(ExecutionContext& work, const Points& points) {
  boxes_ = work.filled<float>(2 * nodes_.size() * dims_);
  if (points.has_few_dims()) places_ = work.filled<float>(order_.size() * dims_);
  const auto extend = [this](size_t node, Box other, bool is_first) {
    float* low = &boxes_[2 * node * dims_];
    float* high = low + dims_;
    for (uint32_t i = 0; i < dims_; ++i) {
      low[i] = is_first ? other.low[i] : std::min(low[i], other.low[i]);
      high[i] = is_first ? other.high[i] : std::max(high[i], other.high[i]);
    }
  };
  work.in_parallel(nodes_.size(), grain_for(size_t{nodes_.back().size() + 32} * dims_),
                   [&](size_t first, size_t last) {
                     std::vector<float> buffer;
                     for (size_t i = first; i < last; ++i) {
                       const Node& node = nodes_[i];
                       for (size_t position = node.first; node.is_leaf() && position < node.last;
                            ++position) {
                         const Floats place = points.place(order_[position], buffer);
                         extend(i, {place.data(), place.data()}, position == node.first);
                         if (!places_.empty()) std::ranges::copy(place, &places_[position * dims_]);
                       }
                     }
                   });
  for (size_t i = nodes_.size(); i-- > 0; work.tick()) {
    if (nodes_[i].is_leaf()) continue;
    extend(i, box(nodes_[i].left), true);
    extend(i, box(nodes_[i].left + 1), false);
  }
}

}  // namespace akin
