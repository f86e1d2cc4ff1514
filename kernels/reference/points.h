// The jobs of kernels/points.h and kernels/distances.h in plain scalar code, over host memory.
#pragma once

#include "kernels/device.h"

namespace akin::kernels::reference {

void shortlist(const ShortlistJob& job);
void find_contacts(const ContactJob& job);
void measure(const DistanceJob& job);
void normalise(uint32_t dims, std::span<float> vectors);

}  // namespace akin::kernels::reference
