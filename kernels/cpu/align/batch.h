// Alignment with SIMD across targets, one in each lane as in Rognes's SWIPE, on one thread.
#pragma once

#include "kernels/cpu/align/striped.h"

namespace akin::kernels::cpu {

/// What one thread keeps from batch to batch.
struct BatchContext {
  const Pause& pause;
  /// Megabytes for a long query, whose page faults would add a quarter to the time of short
  /// targets.
  std::vector<std::byte> memory = {};
};

/// Writes one score for each of the batch's targets. Local scores start in 8 bits; a target that
/// reaches the top of a width is scored again in the next.
void score_batch(const Scoring& scoring, Residues query, const Batch& batch, int32_t* scores,
                 BatchContext& context);

/// Lays up to kBatchLanes targets out as a batch of `columns` residues each, a multiple of
/// kBatchColumns that covers the longest.
void interleave(std::span<const Residues> targets, size_t columns, uint8_t* batch);

}  // namespace akin::kernels::cpu
