// Holds a device's kernels for clustering and for distance matrices against the reference.
#pragma once

#include "kernels/device.h"

namespace akin::kernels {

struct PointsTrial {
  uint32_t dims = 0;
  uint32_t points = 0;
  uint32_t rows = 0;
  uint32_t seed = 0;
};

/// Whether the device returns exactly the reference's shortlists, contacts, distances and unit
/// vectors.
bool agrees(Device& device, const PointsTrial& trial);

}  // namespace akin::kernels
