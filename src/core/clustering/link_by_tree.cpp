// DBSCAN in three passes over a tree: count neighbours, join core points, attach borders. Counting
// stops at min_points, and joining stops once two groups are one, so density costs little.

#include "src/core/clustering/linkage.h"

namespace akin {
namespace {

using Node = KdTree::Node;

constexpr size_t kTaskNodes = 32;
/// A task joins the points of kTaskNodes such cells in a few milliseconds.
constexpr uint32_t kMaxCellPoints = 8192;

class TreeLinker {
 public:
  TreeLinker(ExecutionContext& work, const KdTree& tree, Linkage& linkage)
      : work_(work),
        linkage_(linkage),
        tree_(tree),
        nodes_(tree_.nodes()),
        whole_(nodes_.size()),
        parents_(work.filled<uint32_t>(nodes_.size())) {
    work.for_each(nodes_.size(), [this](uint32_t i) {
      if (!nodes_[i].is_leaf()) parents_[nodes_[i].left] = parents_[nodes_[i].left + 1] = i;
    });
  }

  void run() {
    for_each_leaf([this](uint32_t leaf) { count_neighbours(leaf); });
    cores_ = tree_.summarise<uint32_t>(
        work_, [this](uint32_t i) { return linkage_.is_core(i) ? i : kNoLabel; },
        [](uint32_t a, uint32_t b) { return std::min(a, b); });

    // A cell is a leaf, or a larger node in which all points are neighbours.
    std::vector<uint32_t> cells;
    tree_.descend([&](uint32_t node) {
      work_.tick();
      if (cores_[node] == kNoLabel) return false;
      const bool is_cell =
          nodes_[node].is_leaf() || (nodes_[node].size() <= kMaxCellPoints && is_tight(node));
      if (is_cell) cells.push_back(node);
      return !is_cell;
    });
    for (const auto pass : {&TreeLinker::join_within, &TreeLinker::join_with_earlier}) {
      work_.in_parallel(cells.size(), kTaskNodes, [&](size_t first, size_t last) {
        for (size_t i = first; i < last; ++i) (this->*pass)(cells[i]);
      });
    }
    for_each_leaf([this](uint32_t leaf) { attach_borders(leaf); });
  }

 private:
  template <class Visit>
  void for_each_leaf(Visit visit) {
    work_.in_parallel(nodes_.size(), kTaskNodes, [&](size_t first, size_t last) {
      for (uint32_t node = first; node < last; ++node) {
        if (nodes_[node].is_leaf()) visit(node);
      }
    });
  }

  bool is_tight(uint32_t node) const {
    return tree_.greatest_gap(tree_.box(node), tree_.box(node)) <= linkage_.inner;
  }
  bool is_whole(uint32_t node) const { return whole_[node].load(std::memory_order_relaxed); }

  bool are_neighbours(uint32_t a, uint32_t b) const {
    const double gap = tree_.gap(a, b);
    return gap <= linkage_.inner || (gap <= linkage_.outer && linkage_.are_neighbours(a, b));
  }

  /// Searches outwards from the leaf, since the nearest nodes are the likeliest to end the count.
  void count_neighbours(uint32_t leaf) {
    const Node& own = nodes_[leaf];
    uint32_t counts[kTreeLeafPoints] = {};
    const auto enter = [&](uint32_t number, uint32_t open, const auto& self) -> void {
      const KdTree::Box box = tree_.box(number);
      const Node& node = nodes_[number];
      if (tree_.least_gap(tree_.box(leaf), box) > linkage_.outer) return;
      for (uint32_t rest = open; rest != 0; rest &= rest - 1) {
        const int i = std::countr_zero(rest);
        const uint32_t point = own.first + i;
        if (counts[i] >= linkage_.min_points ||
            tree_.least_gap(tree_.at(point), box) > linkage_.outer) {
          open &= ~(1U << i);
        } else if (tree_.greatest_gap(tree_.at(point), box) <= linkage_.inner) {
          counts[i] += node.size();
          open &= ~(1U << i);
        } else if (node.is_leaf()) {
          for (uint32_t other = node.first; other < node.last; ++other) {
            counts[i] += other == point || are_neighbours(point, other) ? 1 : 0;
          }
        }
      }
      if (open == 0 || node.is_leaf()) return;
      self(node.left, open, self);
      self(node.left + 1, open, self);
    };

    uint32_t open = (1U << own.size()) - 1;
    enter(leaf, open, enter);
    for (uint32_t node = leaf; node != 0; node = parents_[node]) {
      for (uint32_t i = 0; i < own.size(); ++i)
        open &= counts[i] >= linkage_.min_points ? ~(1U << i) : ~0U;
      if (open == 0) break;
      enter(node % 2 == 1 ? node + 1 : node - 1, open, enter);
    }
    for (uint32_t i = 0; i < own.size(); ++i) linkage_.add_neighbours(own.first + i, counts[i] - 1);
  }

  void join_within(uint32_t cell) {
    if (!is_tight(cell)) return join_leaves(cell, cell);
    for (uint32_t i = nodes_[cell].first; i < nodes_[cell].last; ++i) {
      if (linkage_.is_core(i)) linkage_.unite(cores_[cell], i);
    }
    tree_.descend(
        [this](uint32_t node) { return !whole_[node].exchange(true, std::memory_order_relaxed); },
        cell);
  }

  void join_with_earlier(uint32_t cell) {
    for (uint32_t node = cell; node != 0; node = parents_[node]) {
      if (node % 2 == 0) join(cell, node - 1);
    }
  }

  void join(uint32_t a, uint32_t b) {
    if (cores_[a] == kNoLabel || cores_[b] == kNoLabel) return;
    const bool both_whole = is_whole(a) && is_whole(b);
    if (both_whole && linkage_.root(cores_[a]) == linkage_.root(cores_[b])) return;
    if (tree_.least_gap(tree_.box(a), tree_.box(b)) > linkage_.outer) return;
    if (both_whole && tree_.greatest_gap(tree_.box(a), tree_.box(b)) <= linkage_.inner) {
      return linkage_.unite(cores_[a], cores_[b]);
    }
    if (nodes_[a].is_leaf() && nodes_[b].is_leaf()) return join_leaves(a, b);

    // Whole nodes may need no splitting at all, so the other kind goes first.
    const bool splits_a =
        !nodes_[a].is_leaf() && is_whole(b) && nodes_[a].size() >= nodes_[b].size();
    const uint32_t split = splits_a || nodes_[b].is_leaf() ? a : b;
    for (const uint32_t child : {nodes_[split].left, nodes_[split].left + 1}) {
      split == a ? join(child, b) : join(a, child);
    }
    const uint32_t left = nodes_[split].left;
    if (!is_whole(split) && is_whole(left) && is_whole(left + 1) && cores_[left] != kNoLabel &&
        cores_[left + 1] != kNoLabel &&
        linkage_.root(cores_[left]) == linkage_.root(cores_[left + 1])) {
      whole_[split].store(true, std::memory_order_relaxed);
    }
  }

  void join_leaves(uint32_t a, uint32_t b) {
    for (uint32_t i = nodes_[a].first; i < nodes_[a].last; ++i) {
      if (!linkage_.is_core(i) || tree_.least_gap(tree_.at(i), tree_.box(b)) > linkage_.outer)
        continue;
      uint32_t root = linkage_.root(i);
      for (uint32_t j = nodes_[b].first; j < std::min(i, nodes_[b].last); ++j) {
        if (!linkage_.is_core(j)) continue;
        if (linkage_.root(j) != root) {
          if (!are_neighbours(i, j)) continue;
          linkage_.unite(i, j);
          root = linkage_.root(i);
        }
        if (is_whole(b)) break;
      }
    }
    if (is_whole(a)) return;
    const uint32_t root = linkage_.root(cores_[a]);
    for (uint32_t i = nodes_[a].first; i < nodes_[a].last; ++i) {
      if (linkage_.is_core(i) && linkage_.root(i) != root) return;
    }
    whole_[a].store(true, std::memory_order_relaxed);
  }

  /// A border has fewer than min_points neighbours, which bounds the work for each.
  void attach_borders(uint32_t leaf) {
    for (uint32_t i = nodes_[leaf].first; i < nodes_[leaf].last; ++i) {
      if (linkage_.is_core(i) || linkage_.neighbours(i) == 1) continue;
      double reach = linkage_.outer;
      tree_.descend([&](uint32_t number) {
        if (cores_[number] == kNoLabel || tree_.least_gap(tree_.at(i), tree_.box(number)) > reach)
          return false;
        const Node& node = nodes_[number];
        for (uint32_t j = node.first; node.is_leaf() && j < node.last; ++j) {
          if (!linkage_.is_core(j) || tree_.gap(i, j) > reach || !are_neighbours(i, j)) continue;
          linkage_.offer(i, j);
          // The band between the two radii covers any doubt about which of two gaps is less.
          reach = std::min(reach, tree_.gap(i, j) + 2 * (linkage_.outer - linkage_.inner));
        }
        return true;
      });
    }
  }

  ExecutionContext& work_;
  Linkage& linkage_;
  const KdTree& tree_;
  const std::vector<Node>& nodes_;
  std::vector<std::atomic<bool>> whole_;  // the node's core points are known to be in one cluster
  std::vector<uint32_t> parents_;
  std::vector<uint32_t> cores_;  // a core point of each node, or kNoLabel
};

}  // namespace

void link_by_tree(ExecutionContext& work, const KdTree& tree, Linkage& linkage) {
  TreeLinker(work, tree, linkage).run();
}

}  // namespace akin
