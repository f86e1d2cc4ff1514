// A candidate as one integer that sorts by bound, then by row. Keys are unique, so "the best n"
// is the same set on every device and under any split of the work.
#pragma once

#include <cstring>

#include "kernels/codes.h"

namespace akin::kernels {

using Key = uint64_t;

inline constexpr uint32_t kSignBit = 0x80000000U;

/// Maps floats to integers of the same order.
AKIN_PORTABLE uint32_t ordered_bits(float bound) {
  uint32_t bits = 0;
  memcpy(&bits, &bound, sizeof bits);
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

AKIN_PORTABLE Key make_key(uint32_t ordered_bound, uint32_t row) {
  return Key{ordered_bound} << 32 | row;
}

inline uint32_t key_row(Key key) {
  return static_cast<uint32_t>(key);
}

AKIN_PORTABLE float key_bound(Key key) {
  const auto ordered = static_cast<uint32_t>(key >> 32);
  const uint32_t bits = (ordered & kSignBit) != 0 ? ordered & ~kSignBit : ~ordered;
  float bound = 0;
  memcpy(&bound, &bits, sizeof bound);
  return bound;
}

}  // namespace akin::kernels
