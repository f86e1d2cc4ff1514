// DBSCAN on a device that holds the points. It counts and joins as link_by_products does, and the
// host takes over its counts, its links and the few pairs that it kept.

#include "src/core/clustering/linkage.h"
#include "src/core/clustering/resident.h"

namespace akin {

bool link_on_device(ExecutionContext& work, Linkage& linkage, const Coder& coder) {
  const Points& points = linkage.points;
  const std::unique_ptr<kernels::ResidentDbscan> device = work.device().hold_dbscan(
      {point_set(work, points, coder), linkage.eps, linkage.reach(), linkage.min_points});
  if (!device) return false;
  load_points(work, points, *device);
  size_t kept = 0;
  size_t step_cost = ExecutionContext::kFirstStepCost;
  in_tiles(work, points.size(), points.size(), points.dims(), step_cost,
           [&](size_t first, size_t last) { kept = device->link(first, last); });

  constexpr size_t kLinkBytes = 64;  // a link takes as long as copying so many
  in_copies(work, points.size(), kLinkBytes, [&](size_t first, size_t count) {
    std::vector<uint32_t> counts(count);
    std::vector<uint32_t> links(count);
    device->read_links(first, counts, links);
    for (size_t i = 0; i < count; ++i) {
      linkage.add_neighbours(first + i, counts[i]);
      linkage.unite(first + i, links[i]);
    }
  });
  in_copies(work, kept, sizeof(kernels::PointPair), [&](size_t first, size_t count) {
    std::vector<kernels::PointPair> pairs(count);
    device->read_kept(first, pairs);
    work.in_steps(count, 256 * points.dims(), [&](size_t from, size_t to) {
      for (size_t i = from; i < to; ++i) linkage.join(pairs[i].a, pairs[i].b);
    });
  });
  return true;
}

}  // namespace akin
