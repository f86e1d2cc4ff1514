// DBSCAN against its definition, over the whole matrix of distances.

#include <map>

#include "src/core/clustering/kd_tree.h"
#include "test/unit/clustering_support.h"

namespace akin::test {
namespace {

std::vector<uint32_t> run(const Rows& rows, Metric metric, double eps, uint32_t min_points,
                          size_t threads = 3) {
  TestContext place(threads);
  const ClusterJob job{{.method = Method::kDbscan,
                        .metric = metric,
                        .dims = rows.dims,
                        .min_points = min_points,
                        .eps = eps},
                       {}};
  return cluster(place, job, rows.values).labels;
}

class Definition {
 public:
  Definition(const Rows& rows, Metric metric) : count_(rows.size()) {
    for (size_t i = 0; i < count_ * count_; ++i)
      distances_.push_back(distance(metric, rows[i / count_], rows[i % count_]));
  }

  /// A distance that occurs, within which a point has about this many neighbours.
  double radius_for(size_t neighbours) const {
    std::vector<double> some(distances_.begin(),
                             distances_.begin() + 40 * static_cast<ptrdiff_t>(count_));
    std::ranges::nth_element(some, some.begin() + 40 * static_cast<ptrdiff_t>(neighbours));
    return some[40 * neighbours];
  }

  void check(const std::vector<uint32_t>& labels, double eps, uint32_t min_points) const {
    std::vector<uint32_t> cores;
    for (uint32_t i = 0; i < count_; ++i) {
      if (std::ranges::count_if(from(i), [eps](double d) { return d <= eps; }) >= min_points)
        cores.push_back(i);
    }
    std::vector<uint32_t> component(count_, kNoLabel);
    std::map<uint32_t, uint32_t> by_label;
    for (const uint32_t start : cores) {
      if (component[start] != kNoLabel) continue;
      ASSERT_TRUE(labels[start] != kNoLabel && by_label.emplace(labels[start], start).second);
      for (std::vector<uint32_t> open{component[start] = start}; !open.empty();) {
        const uint32_t point = open.back();
        open.pop_back();
        ASSERT_EQ(labels[point], labels[start]);
        for (const uint32_t other : cores) {
          if (component[other] != kNoLabel || from(point)[other] > eps) continue;
          component[other] = start;
          open.push_back(other);
        }
      }
    }
    ASSERT_TRUE(by_label.empty() || by_label.rbegin()->first == by_label.size() - 1);

    for (uint32_t i = 0; i < count_; ++i) {
      if (component[i] != kNoLabel) continue;
      double least = INFINITY;
      for (const uint32_t core : cores) least = std::min(least, from(i)[core]);
      ASSERT_TRUE(least > eps ? labels[i] == kNoLabel
                              : std::ranges::any_of(cores, [&](uint32_t core) {
                                  return from(i)[core] == least && labels[core] == labels[i];
                                }));
    }
  }

 private:
  std::span<const double> from(size_t i) const {
    return std::span(distances_).subspan(i * count_, count_);
  }

  size_t count_;
  std::vector<double> distances_;
};

TEST(Dbscan, MeetsItsDefinitionInAnyOrder) {
  std::mt19937 random(1);
  for (int shape = 0; Shape{shape} < Shape::kCount; ++shape) {
    for (const uint32_t dims : {1, 2, 5, 9, 33}) {
      const Metric metric =
          std::array{Metric::kL2, Metric::kCosine, Metric::kL1}[(shape + dims) % 3];
      const Rows rows = job_rows(Shape{shape}, 900, dims, metric, random);
      const Definition definition(rows, metric);
      for (const auto& [neighbours, min_points] :
           {std::pair(0, 1), {2, 2}, {4, 5}, {60, 4}, {150, 200}}) {
        SCOPED_TRACE(testing::Message() << shape << ", " << dims << ", " << neighbours);
        const double eps = definition.radius_for(neighbours);
        const std::vector<uint32_t> labels = run(rows, metric, eps, min_points);
        definition.check(labels, eps, min_points);

        const std::vector<uint32_t> order = shuffled(rows.size(), random);
        const std::vector<uint32_t> again = run(rows.in_order(order), metric, eps, min_points, 1);
        for (size_t i = 0; i < order.size(); ++i) ASSERT_EQ(again[i], labels[order[i]]);
      }
    }
  }
}

TEST(Dbscan, TakesDenseInputWhole) {
  std::mt19937 random(2);
  for (const auto& [count, dims] : {std::pair(300000U, 2U), {20000, 12}}) {
    const Rows rows = job_rows(Shape::kNormal, count, dims, Metric::kL2, random);
    for (const double eps : {100.0, double{INFINITY}}) {
      EXPECT_EQ(run(rows, Metric::kL2, eps, 5), std::vector<uint32_t>(count, 0));
    }
  }
}

TEST(KdTree, SplitsLargeNodesAtTheMedianWithAnyThreads) {
  constexpr size_t kCount = 1100000;
  std::mt19937 random(3);
  Rows rows = job_rows(Shape::kNormal, kCount, 1, Metric::kL2, random);
  // The root's median lies among equal values, and its children's do not.
  for (size_t i = 0; i < kCount; i += 3) rows.values[i] = 0;
  const auto order_with = [&](size_t threads) {
    TestContext place(threads);
    const Points points(place, rows.values, 1, Metric::kL2);
    const KdTree tree(place, points, place.positions(kCount), 4096);
    for (const KdTree::Node& node : tree.nodes()) {
      if (node.is_leaf()) continue;
      EXPECT_LE(*tree.box(node.left).high, *tree.box(node.left + 1).low);
    }
    return tree.order();
  };
  const std::vector<uint32_t> order = order_with(1);
  EXPECT_TRUE(order == order_with(3));
  std::vector<bool> seen(kCount);
  for (const uint32_t row : order) seen[row] = true;
  EXPECT_EQ(std::ranges::count(seen, true), kCount);
}

TEST(Dbscan, SweepsRowsThatOutgrowOnePanel) {
  // A chain along one axis, cut in the middle.
  Rows rows{std::vector<float>(1700 * size_t{16000}), 16000};
  std::vector<uint32_t> expected(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    expected[i] = i < 600 ? 0 : 1;
    rows.values[i * rows.dims + 7] = static_cast<float>(100 * (i + expected[i]));
  }
  EXPECT_EQ(run(rows, Metric::kL2, 100, 3), expected);
}

}  // namespace
}  // namespace akin::test
