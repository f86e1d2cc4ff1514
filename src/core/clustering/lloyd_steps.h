// The two halves of an exact step of k-means. Assigner takes them on the host, with a device's
// help, and ResidentSteps on a device that holds the points. Both give the same bits.
#pragma once

#include "kernels/resident.h"
#include "src/core/clustering/sample.h"

namespace akin {

class LloydSteps {
 public:
  virtual ~LloydSteps() = default;

  /// Those of the next assignment, for the caller to read or set. There are always equally many.
  /// The reference lasts until the next assignment or update.
  virtual std::vector<float>& centroids() = 0;

  /// Puts each point with its nearest centroid. Returns how many changed cluster.
  virtual size_t assign() = 0;

  /// Moves the centroids to the means of the last assignment, by set_mean.
  virtual const kernels::Means& update() = 0;

  /// The `count` distinct points that were farthest from their centroids in the last assignment, of
  /// those whose squared distance exceeds `square`. The farthest comes first.
  virtual std::vector<Drawn> farthest(size_t count, double square) = 0;

  virtual std::vector<uint32_t> take_labels() = 0;
};

}  // namespace akin
