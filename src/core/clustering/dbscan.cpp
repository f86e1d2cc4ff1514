#include "src/core/clustering/dbscan.h"

#include "src/core/clustering/linkage.h"

namespace akin {

std::vector<uint32_t> dbscan(ExecutionContext& work, const Points& points, double eps,
                             uint32_t min_points) {
  if (min_points > points.size()) return work.filled(points.size(), kNoLabel);
  std::vector<uint32_t> order = work.positions(points.size());
  const auto coder = points.has_few_dims() ? nullptr : std::make_unique<Coder>(points);
  if (coder) {
    Linkage linkage(work, points, order, eps, min_points);
    if (link_on_device(work, linkage, *coder)) return linkage.labels(work);
  }
  const KdTree tree(work, points, std::move(order), coder ? kProductLeafPoints : kTreeLeafPoints);
  Linkage linkage(work, points, tree.order(), eps, min_points);
  coder ? link_by_products(work, tree, linkage, *coder) : link_by_tree(work, tree, linkage);
  return linkage.labels(work);
}

}  // namespace akin
