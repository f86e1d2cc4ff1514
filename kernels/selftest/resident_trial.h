// Holds a device's resident k-means and DBSCAN against plain loops over all pairs.
#pragma once

#include "kernels/device.h"

namespace akin::kernels {

struct ResidentTrial {
  Metric metric = Metric::kL2;  ///< under L1 there is only DBSCAN
  uint32_t dims = 0;
  uint32_t points = 0;
  uint32_t k = 0;  ///< at most the points; it is also the count of candidates for seeds
  uint32_t seed = 0;
};

/// Whether the device gives exactly their captures, labels, means and neighbours, or has no
/// resident jobs.
bool agrees(Device& device, const ResidentTrial& trial);

}  // namespace akin::kernels
