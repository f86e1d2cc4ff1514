// Lloyd's iteration, which every k-means here runs with steps of its own: the exact ones of the SQL
// aggregate, the weighted ones of its restarts, and the estimated ones that make an index's cells.
#pragma once

#include <cstdint>

namespace akin {

/// The points must already be assigned. update() moves the centroids to their means, and assign()
/// moves the points to their centroids; each returns whether that has converged. There are at most
/// `max_updates` updates, and at least one. Returns whether the points are assigned to the
/// centroids as they now are.
template <class Update, class Assign>
bool iterate_lloyd(uint32_t max_updates, Update update, Assign assign) {
  for (uint32_t updates = 1;; ++updates) {
    if (update() || updates == max_updates) return false;
    if (assign()) return true;
  }
}

}  // namespace akin
