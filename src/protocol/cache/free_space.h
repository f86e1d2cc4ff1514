// A first-fit allocator of the arena's ranges, which itself lies in shared memory. Taking the
// lowest range keeps segments side by side, for huge pages, and keeps every process's page tables
// small.
#pragma once

#include <cstdint>
#include <optional>

namespace akin::protocol {

/// With segments of some megabytes, enough for a cache of a few hundred gigabytes.
inline constexpr uint32_t kCacheSlots = 1 << 16;

/// All zeros is a valid state, in which nothing is free. At most kCacheSlots ranges may be taken.
class FreeSpace {
 public:
  std::optional<uint64_t> take(uint64_t bytes);
  void release(uint64_t offset, uint64_t bytes);

 private:
  struct Gap {
    uint64_t first;
    uint64_t end;
  };

  void erase(Gap* gap);

  uint32_t count_;
  Gap gaps_[kCacheSlots + 1];  // ascending, and never adjacent
};

}  // namespace akin::protocol
