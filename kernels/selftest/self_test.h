// Holds a device against the reference on generated jobs. The engine runs a small one before it
// trusts a device; the conformance suite runs many.
#pragma once

#include "kernels/device.h"

namespace akin::kernels {

enum class TrialMasks {
  kNone,
  kMixed,   ///< of every kind: empty, full, runs and scattered rows
  kSparse,  ///< as kMixed, but nine blocks in ten are empty
  kEmpty,
};

struct ScanTrial {
  uint32_t dims = 0;
  std::vector<uint32_t> part_rows;
  std::vector<Selection> selections;
  uint32_t seed = 0;
  uint32_t distinct_rows = UINT32_MAX;  ///< fewer make bounds tie
  bool extreme_codes = false;           ///< only -127 and 127, to provoke saturation
  /// If set, each so many blocks are far from all queries, to mislead a sample.
  uint32_t decoy_period = 0;
  TrialMasks masks = TrialMasks::kNone;
  bool one_metric = false;  ///< the seed chooses it; otherwise the queries take each in turn
  /// Rows and queries share a few directions, so that a loose bound rules out most rows.
  bool clustered = false;
  // As in a ScanJob. Extreme nibbles are mostly the largest.
  bool nibbles = false;
  float error_share = 1;
};

using ScanCheck = std::function<bool(const ScanJob& on_host, const ScanJob& on_device)>;

/// Generates the trial's job, uploads its rows, and returns what `check` says of it.
bool check_scan(Device& device, const ScanTrial& trial, const ScanCheck& check);

/// Whether the device returns exactly the reference's keys.
bool agrees(Device& device, const ScanTrial& trial);

/// Runs each kernel once, and throws if a result differs.
void self_test(Device& device);

}  // namespace akin::kernels
