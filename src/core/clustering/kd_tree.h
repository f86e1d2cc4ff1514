// A k-d tree over places. It puts the points in an order, and a node is a range of positions in it.
#pragma once

#include <algorithm>

#include "src/core/clustering/points.h"

namespace akin {

/// Gaps are squared distances, or taxicab distances under that metric. They are summed in float64,
/// and those of boxes round as those of points do, so they bound them exactly.
class KdTree {
 public:
  struct Node {
    uint32_t first;
    uint32_t last;
    uint32_t left = 0;  ///< the right child follows it; none for a leaf

    bool is_leaf() const { return left == 0; }
    uint32_t size() const { return last - first; }
  };

  struct Box {
    const float* low;
    const float* high;
  };

  /// `order` names the points to take, and is not empty. All leaves but the last are full.
  KdTree(ExecutionContext& work, const Points& points, std::vector<uint32_t> order,
         uint32_t leaf_points);

  /// The root comes first, and children come after their parents.
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<uint32_t>& order() const { return order_; }

  Box box(size_t node) const {
    return {&boxes_[2 * node * dims_], &boxes_[(2 * node + 1) * dims_]};
  }
  /// The place at a position. It is kept only with few dimensions.
  Box at(size_t position) const { return {&places_[position * dims_], &places_[position * dims_]}; }

  double least_gap(Box a, Box b) const {
    return sum([&](uint32_t i) {
      return std::max({0.0, double{a.low[i]} - b.high[i], double{b.low[i]} - a.high[i]});
    });
  }
  double greatest_gap(Box a, Box b) const {
    return sum([&](uint32_t i) {
      return std::max(double{a.high[i]} - b.low[i], double{b.high[i]} - a.low[i]);
    });
  }
  double gap(size_t a, size_t b) const {
    return sum([&](uint32_t i) {
      return std::abs(double{places_[a * dims_ + i]} - places_[b * dims_ + i]);
    });
  }

  /// Goes down from `node`, wherever enter(node) returns true.
  template <class Enter>
  void descend(Enter&& enter, uint32_t node = 0) const {
    if (!enter(node) || nodes_[node].is_leaf()) return;
    descend(enter, nodes_[node].left);
    descend(enter, nodes_[node].left + 1);
  }

  /// For each node, combines the values that of_position gives.
  template <class T, class OfPosition, class Combine>
  std::vector<T> summarise(ExecutionContext& work, OfPosition of_position, Combine combine) const {
    std::vector<T> values = work.filled<T>(nodes_.size());
    for (size_t i = nodes_.size(); i-- > 0; work.tick()) {
      const Node& node = nodes_[i];
      values[i] = node.is_leaf() ? of_position(node.first)
                                 : combine(values[node.left], values[node.left + 1]);
      for (uint32_t position = node.first + 1; node.is_leaf() && position < node.last; ++position) {
        values[i] = combine(values[i], of_position(position));
      }
    }
    return values;
  }

 private:
  template <class Side>
  double sum(Side side) const {
    double total = 0;
    for (uint32_t i = 0; i < dims_; ++i) {
      const double length = side(i);
      total += taxicab_ ? length : length * length;
    }
    return total;
  }

  void split(const Points& points, const Node& node);
  void split_in_parallel(ExecutionContext& work, const Points& points, const Node& node);
  void fit_boxes(ExecutionContext& work, const Points& points);

  uint32_t dims_;
  bool taxicab_;
  std::vector<uint32_t> order_;
  std::vector<Node> nodes_;
  std::vector<float> boxes_;
  std::vector<float> places_;
};

}  // namespace akin
