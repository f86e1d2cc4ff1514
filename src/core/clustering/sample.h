// A random sample that depends on the set of points and a seed, but not on the points' order.
#pragma once

#include "src/core/clustering/points.h"
#include "src/core/random.h"

namespace akin {

/// A point, standing for all that have its place.
struct Drawn {
  double key;  ///< follows from the place
  uint32_t point;
  double weight = 1;
};

/// Sorts by key and then by place, merges equal places, and keeps the first `count`.
void keep_first_distinct(const Points& points, std::vector<Drawn>& drawn, size_t count);

/// The `count` distinct points of the greatest squares, of those whose square exceeds `least`. The
/// greatest comes first. square_of(point, buffer) is called on all threads.
std::vector<Drawn> find_farthest(
    ExecutionContext& work, const Points& points, size_t count, double least,
    const std::function<double(size_t point, std::vector<float>& buffer)>& square_of);

/// `count` distinct places, or all if there are no more, each weighted by how many points it has.
std::vector<Drawn> draw_sample(ExecutionContext& work, const Points& points, size_t count,
                               uint64_t seed);

}  // namespace akin
