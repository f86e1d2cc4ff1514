// Alignment with SIMD across targets, one in each lane, on one thread.
#pragma once

#include "kernels/alignment.h"

namespace akin::kernels::cpu {

/// Writes one score for each of the batch's targets. Local scores start in 8 bits; a target that
/// reaches the top of a width is scored again in the next.
void score_batch(const Scoring& scoring, Residues query, const Batch& batch, int32_t* scores);

/// Lays up to kBatchLanes targets out as a batch of `columns` residues each, a multiple of
/// kBatchColumns that covers the longest.
void interleave(std::span<const Residues> targets, size_t columns, uint8_t* batch);

}  // namespace akin::kernels::cpu
