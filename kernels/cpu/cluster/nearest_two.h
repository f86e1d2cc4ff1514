// The two nearest centroids of points with so few dimensions that quantising them gains nothing.
#pragma once

#include <cstdint>
#include <span>

namespace akin::kernels::cpu {

inline constexpr uint32_t kFewDims = 8;

/// Each lane holds a point. Distances are squared, and summed in float32.
struct NearestTwo {
  static constexpr size_t kPoints = 64;

  alignas(64) float values[kFewDims][kPoints];  ///< in
  alignas(64) float first[kPoints];
  alignas(64) float second[kPoints];
  alignas(64) int32_t nearest[kPoints];
};

/// For the first `points` lanes. It may read the values of all.
void find_nearest_two(uint32_t dims, std::span<const float> centroids, size_t points,
                      NearestTwo& lanes);

}  // namespace akin::kernels::cpu
