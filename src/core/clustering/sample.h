// A random sample that depends on the set of points and a seed, but not on the points' order.
#pragma once

#include "src/core/clustering/points.h"

namespace akin {

/// A point, standing for all that have its place.
struct Drawn {
  double key;  ///< follows from the place
  uint32_t point;
  double weight = 1;
};

/// Sorts by key and then by place, merges equal places, and keeps the first `count`.
void keep_first_distinct(const Points& points, std::vector<Drawn>& drawn, size_t count);

/// `count` distinct places, or all if there are no more, each weighted by how many points it has.
std::vector<Drawn> draw_sample(ExecutionContext& work, const Points& points, size_t count,
                               uint64_t seed);

/// The same numbers on every platform: SplitMix64.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  /// From 0 up to 1.
  double next() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return static_cast<double>((bits ^ bits >> 31) >> 11) * 0x1p-53;
  }

 private:
  uint64_t state_;
};

}  // namespace akin
