// What DBSCAN knows of its points so far, by their positions in some order, and the ways to find
// it.
#pragma once

#include <atomic>

#include "src/core/clustering/coder.h"
#include "src/core/clustering/kd_tree.h"

namespace akin {

/// Threads may use it together, except where a function says otherwise.
class Linkage {
 public:
  Linkage(ExecutionContext& work, const Points& of, std::span<const uint32_t> in, double within,
          uint32_t fewest);

  /// By the metric itself.
  double distance(uint32_t a, uint32_t b) const {
    return akin::distance(points.metric(), points[order[a]], points[order[b]]);
  }
  bool are_neighbours(uint32_t a, uint32_t b) const { return distance(a, b) <= eps; }

  /// No neighbours' places have a greater squared Euclidean distance, which under L1 is the less.
  float reach() const;

  /// Counts start at one, for the point itself.
  uint32_t neighbours(uint32_t position) const {
    return count(position).load(std::memory_order_relaxed);
  }
  bool is_core(uint32_t position) const { return neighbours(position) >= min_points; }
  void add_neighbours(uint32_t position, uint32_t more) {
    if (!is_core(position)) count(position).fetch_add(more, std::memory_order_relaxed);
  }

  /// Core points with the same root are in one cluster.
  uint32_t root(uint32_t position);
  void unite(uint32_t a, uint32_t b);

  /// Offers a border point a neighbour that is a core point. One thread at a time, for each border.
  void offer(uint32_t border, uint32_t core);

  /// Unites or offers two neighbours, once the counts are final. For one thread.
  void join(uint32_t a, uint32_t b);

  /// By the points' own order. For one thread, at the end.
  std::vector<uint32_t> labels(ExecutionContext& work);

  const Points& points;
  const std::span<const uint32_t> order;  ///< the point at each position
  const double eps;
  const uint32_t min_points;
  /// Pairs whose gap in the tree is at most `inner` are neighbours, and those past `outer` are not.
  double inner;
  double outer;

 private:
  std::atomic_ref<uint32_t> count(uint32_t position) const {
    return std::atomic_ref(counts_[position]);
  }
  std::atomic_ref<uint32_t> link(uint32_t position) { return std::atomic_ref(links_[position]); }
  bool precedes(uint32_t a, uint32_t b) const;

  mutable std::vector<uint32_t> counts_;
  // For a core point, an earlier one of its cluster, or itself. For a border, its nearest core.
  std::vector<uint32_t> links_;
};

/// With few dimensions: by boxes, which take whole nodes at once where points are dense.
void link_by_tree(ExecutionContext& work, const KdTree& tree, Linkage& linkage);
inline constexpr uint32_t kTreeLeafPoints = 16;

/// With many: by the device's products, between those leaves whose boxes are near enough.
void link_by_products(ExecutionContext& work, const KdTree& tree, Linkage& linkage,
                      const Coder& coder);
inline constexpr uint32_t kProductLeafPoints = 6 * kernels::kBlockRows;

/// Or between all pairs, if the device can keep the points, whose order must be their own. Returns
/// false if it cannot, with nothing done.
bool link_on_device(ExecutionContext& work, Linkage& linkage, const Coder& coder);

}  // namespace akin
