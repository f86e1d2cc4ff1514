// Completes a device that lacks some operations: one thread of the CPU runs those.
#pragma once

#include "kernels/device.h"

namespace akin::kernels {

/// Returns a device that supports every operation, which is `device` itself if that one does.
///
/// The CPU cannot read a device's memory. So if a missing operation reads uploaded bytes, every
/// upload also keeps a copy in the host's memory.
std::unique_ptr<Device> with_cpu_fallback(std::unique_ptr<Device> device);

}  // namespace akin::kernels
