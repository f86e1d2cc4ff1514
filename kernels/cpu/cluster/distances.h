// The SIMD kernel of kernels/distances.h, on one thread.
#pragma once

#include "kernels/distances.h"

namespace akin::kernels::cpu {

void measure_tile(const DistanceJob& job);

}  // namespace akin::kernels::cpu
