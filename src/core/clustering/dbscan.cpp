#include "src/core/clustering/dbscan.h"

#include "src/core/clustering/linkage.h"

namespace akin {

std::vector<uint32_t> dbscan(ExecutionContext& work, const Points& points, double eps,
                             uint32_t min_points) {
  if (min_points > points.size()) return work.filled(points.size(), kNoLabel);
  std::vector<uint32_t> order = work.positions(points.size());
  const KdTree tree(work, points, std::move(order),
                    points.has_few_dims() ? kTreeLeafPoints : kProductLeafPoints);
  Linkage linkage(work, points, tree, eps, min_points);
  (points.has_few_dims() ? link_by_tree : link_by_products)(work, linkage);
  return linkage.labels(work);
}

}  // namespace akin
