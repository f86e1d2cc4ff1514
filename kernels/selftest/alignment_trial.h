// Generated alignment jobs, for the self-test and the conformance suite.
#pragma once

#include <random>

#include "kernels/device.h"

namespace akin::kernels {

enum class Ends { kLocal, kGlobal, kFreeTarget, kFreeQuery, kFreeBoth, kCount };

struct AlignmentTrial {
  Ends ends = Ends::kLocal;
  uint32_t query_length = 0;
  std::vector<uint16_t> target_lengths = {};
  uint32_t seed = 0;
  uint8_t letters = 27;  ///< fewer make scores tie
  int32_t largest_score = 11;
  int32_t gap_open = 11;
  int32_t gap_extend = 1;
};

/// An asymmetric matrix, a query, and targets of which every other one is related to the query.
struct AlignmentJob {
  explicit AlignmentJob(const AlignmentTrial& trial);

  Scoring scoring = {};
  std::vector<uint8_t> query;
  std::vector<std::vector<uint8_t>> targets;  ///< the longest first
};

/// Whether all three alignment kernels give the reference's results. The tile is the first
/// target's.
bool agrees(Device& device, const AlignmentTrial& trial);

}  // namespace akin::kernels
