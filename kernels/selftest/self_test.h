// Holds a device against the reference on generated jobs. The engine runs a small one before it
// trusts a device; the conformance suite runs many.
#pragma once

#include "kernels/device.h"

namespace akin::kernels {

struct ScanTrial {
  uint32_t dims = 0;
  std::vector<uint32_t> part_rows;
  std::vector<Selection> selections;
  uint32_t seed = 0;
  uint32_t distinct_rows = UINT32_MAX;  ///< fewer make bounds tie
  bool extreme_codes = false;           ///< only -127 and 127, to provoke saturation
  uint32_t decoy_period =
      0;  ///< if set, each so many blocks are far from all queries, to mislead a sample
  bool masked =
      false;  ///< the blocks get masks of every kind: empty, full, runs and scattered rows
};

/// Whether the device returns exactly the reference's keys.
bool agrees(Device& device, const ScanTrial& trial);

/// Runs each kernel once, and throws if a result differs.
void self_test(Device& device);

}  // namespace akin::kernels
