// The SIMD kernels of kernels/points.h, on one thread.
#pragma once

#include "kernels/points.h"

namespace akin::kernels::cpu {

/// For the picks from `first` up to `last`.
void shortlist_picks(const ShortlistJob& job, size_t first, size_t last);

/// For one position in the job's blocks.
void find_block_contacts(const ContactJob& job, size_t position);

}  // namespace akin::kernels::cpu
