// What the limits on memory come to. The worker and the engine must agree on the host's.
#pragma once

#include <algorithm>

#include "src/protocol/messages.h"

namespace akin::protocol {

inline uint64_t limit_or(int64_t setting, uint64_t automatic) {
  return setting == Limits::kAutomatic ? automatic : setting;
}

/// Of a device that has `total` bytes.
inline uint64_t memory_limit(const Limits& limits, bool is_gpu, uint64_t total) {
  return is_gpu ? limit_or(limits.gpu_memory, total / 4 * 3) : limit_or(limits.memory, total / 4);
}

/// The part of a limit that is left for steps and for segments in transit: up to an eighth, or on
/// the host, where it must hold the program as well, a quarter.
inline uint64_t working_memory(uint64_t limit, bool is_gpu) {
  constexpr uint64_t kMostOnHost = uint64_t{64} << 20;
  constexpr uint64_t kMostOnGpu = uint64_t{1} << 30;
  return is_gpu ? std::min(limit / 8, kMostOnGpu) : std::min(limit / 4, kMostOnHost);
}

}  // namespace akin::protocol
