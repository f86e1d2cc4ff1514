// DBSCAN in one sweep over all pairs. Neighbours that are both known to be core points are joined
// at once. Any other pair raises a count that is still under min_points, so few such pairs exist,
// and they are kept until the counts are final. If a large min_points makes them too many, a second
// sweep finds them again.

#include <deque>
#include <mutex>

#include "src/core/clustering/linkage.h"

namespace akin {
namespace {

using kernels::kBlockRows;
using Node = KdTree::Node;
using Pair = std::pair<uint32_t, uint32_t>;

constexpr size_t kKeptPairsPerPoint = 16;
/// The rows that are on the device at one time.
constexpr size_t kPanelBytes = size_t{16} << 20;

class ProductLinker {
 public:
  ProductLinker(ExecutionContext& work, const KdTree& tree, Linkage& linkage, const Coder& coder)
      : work_(work),
        linkage_(linkage),
        tree_(tree),
        points_(linkage.points),
        coder_(coder),
        reach_(linkage.reach()),
        whole_(tree_.nodes().size()) {
    // The products bound Euclidean distances. The taxicab distance is at least that, and at most
    // the root of the dimensions times it.
    const bool taxicab = points_.metric() == Metric::kL1;
    const double inner = taxicab ? linkage.inner * linkage.inner / points_.dims() : linkage.inner;
    certain_reach_ = std::nextafter(static_cast<float>(inner), -INFINITY);
    tree_.descend([this](uint32_t node) {
      if (tree_.nodes()[node].is_leaf()) leaves_.push_back(node);
      return true;
    });
  }

  void run() {
    sweep();
    counting_ = false;
    if (overflowed_) sweep();
    link_kept();
  }

 private:
  void sweep() {
    const size_t leaf_bytes =
        kProductLeafPoints / kBlockRows * kernels::block_bytes(points_.dims());
    const size_t rows = (kPanelBytes / leaf_bytes + 1) * kProductLeafPoints;
    for (size_t first = 0; first < points_.size(); first += rows) {
      panel_first_ = first;
      panel_ = {};
      panel_ = coder_.upload(
          work_, points_,
          std::span(tree_.order()).subspan(first, std::min(rows, points_.size() - first)));
      for (size_t i = first / kProductLeafPoints; i < leaves_.size(); ++i)
        compare_with_panel(leaves_[i]);
    }
  }

  /// The root of a leaf that is all core points of one cluster, or else kNoLabel.
  uint32_t common_root(uint32_t leaf) {
    const Node& node = tree_.nodes()[leaf];
    if (!linkage_.is_core(node.first)) return kNoLabel;
    const uint32_t root = linkage_.root(node.first);
    for (uint32_t i = node.first; !whole_[leaf] && i < node.last; ++i) {
      if (!linkage_.is_core(i) || linkage_.root(i) != root) return kNoLabel;
    }
    whole_[leaf] = true;
    return root;
  }

  /// The panel's blocks up to the leaf's own that may hold a neighbour of it, the nearest first.
  std::vector<uint32_t> blocks_near(uint32_t leaf) const {
    const uint32_t end = std::min<size_t>(tree_.nodes()[leaf].last, panel_first_ + panel_.rows);
    std::vector<uint32_t> blocks;
    tree_.descend([&](uint32_t number) {
      const Node& node = tree_.nodes()[number];
      if (node.last <= panel_first_ || node.first >= end ||
          tree_.least_gap(tree_.box(leaf), tree_.box(number)) > linkage_.outer)
        return false;
      for (uint32_t row = node.first; node.is_leaf() && row < node.last; row += kBlockRows) {
        blocks.push_back((row - panel_first_) / kBlockRows);
      }
      return true;
    });
    std::ranges::reverse(blocks);
    return blocks;
  }

  void compare_with_panel(uint32_t leaf) {
    const Node& node = tree_.nodes()[leaf];
    const std::vector<uint32_t> near = blocks_near(leaf);
    records_.clear();
    work_.in_steps(
        near.size(), size_t{kProductLeafPoints} * kBlockRows * (points_.dims() + 64),
        [&](size_t first, size_t last) {
          const uint32_t root = common_root(leaf);
          std::vector<uint32_t> blocks;
          std::copy_if(
              near.begin() + first, near.begin() + last, std::back_inserter(blocks),
              [&](uint32_t block) {
                return root == kNoLabel ||
                       root !=
                           common_root(
                               leaves_[(panel_first_ + block * kBlockRows) / kProductLeafPoints]);
              });
          if (blocks.empty()) return;
          if (records_.empty()) {
            coder_.encode(
                work_, points_, node.size(),
                [&](size_t i) { return tree_.order()[node.first + i]; }, records_);
          }
          compare(node, blocks);
        });
  }

  void compare(const Node& leaf, std::span<const uint32_t> blocks) {
    reaches_.resize(blocks.size() * kBlockRows, reach_);
    contacts_.resize(blocks.size() * leaf.size());
    work_.device().find_contacts(
        {points_.dims(), panel_.view(), blocks, reaches_, certain_reach_, records_, contacts_});

    std::mutex mutex;
    work_.in_parallel(
        blocks.size(), grain_for(64 * points_.dims()), [&](size_t first, size_t last) {
          std::vector<Pair> kept;
          for (size_t position = first; position < last; ++position) {
            const size_t block = panel_first_ / kBlockRows + blocks[position];
            for (uint32_t point = leaf.first; point < leaf.last; ++point) {
              const kernels::Contacts& contacts =
                  contacts_[position * leaf.size() + point - leaf.first];
              for_each_row(contacts.possible, block, [&](size_t row) {
                if (row < point &&
                    needs_keeping(point, row, (contacts.certain >> row % kBlockRows & 1) != 0))
                  kept.emplace_back(point, row);
              });
            }
          }
          const std::lock_guard lock(mutex);
          overflowed_ = overflowed_ || kept_.size() > kKeptPairsPerPoint * points_.size();
          if (counting_ && overflowed_) return kept_.clear();
          kept_.insert(kept_.end(), kept.begin(), kept.end());
        });
    if (!counting_) link_kept();
  }

  /// Joins or counts a pair that may be neighbours.
  bool needs_keeping(uint32_t a, uint32_t b, bool certain) {
    const int cores = int{linkage_.is_core(a)} + int{linkage_.is_core(b)};
    if (cores == 2 ? linkage_.root(a) == linkage_.root(b) : cores == 0 && !counting_) return false;
    if (!certain && !linkage_.are_neighbours(a, b)) return false;
    if (cores == 2) {
      linkage_.unite(a, b);
    } else if (counting_) {
      linkage_.add_neighbours(a, 1);
      linkage_.add_neighbours(b, 1);
    }
    return cores < 2;
  }

  /// With the counts final.
  void link_kept() {
    work_.in_steps(kept_.size(), 256 * points_.dims(), [this](size_t first, size_t last) {
      for (size_t i = first; i < last; ++i) linkage_.join(kept_[i].first, kept_[i].second);
    });
    kept_.clear();
  }

  ExecutionContext& work_;
  Linkage& linkage_;
  const KdTree& tree_;
  const Points& points_;
  const Coder& coder_;
  float reach_;
  float certain_reach_;
  std::vector<uint32_t> leaves_;  // in order of position
  std::vector<bool> whole_;

  size_t panel_first_ = 0;
  PlacedPanel panel_;
  std::vector<std::byte> records_;
  std::vector<float> reaches_;
  std::vector<kernels::Contacts> contacts_;

  bool counting_ = true;
  bool overflowed_ = false;
  std::deque<Pair> kept_;  // which grows without one long copy
};

}  // namespace

void link_by_products(ExecutionContext& work, const KdTree& tree, Linkage& linkage,
                      const Coder& coder) {
  ProductLinker(work, tree, linkage, coder).run();
}

}  // namespace akin
