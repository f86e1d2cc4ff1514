#include "kernels/cpu/cluster/nearest_two.h"

#include <cmath>

#include "kernels/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/cluster/nearest_two.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Two vectors of points hide the latency of the running minimum.
constexpr size_t kVectors = 2;

template <uint32_t kDims = kFewDims>
void find(uint32_t dims, std::span<const float> centroids, size_t points, NearestTwo& lanes) {
  if constexpr (kDims > 1) {
    if (dims < kDims) return find<kDims - 1>(dims, centroids, points, lanes);
  }
  const hn::ScalableTag<float> floats;
  const hn::RebindToSigned<decltype(floats)> ints;
  constexpr size_t kLanes = hn::MaxLanes(floats);
  for (size_t at = 0; at < points; at += kVectors * kLanes) {
    hn::Vec<decltype(floats)> first[kVectors];
    hn::Vec<decltype(floats)> second[kVectors];
    hn::Vec<decltype(ints)> nearest[kVectors];
    for (size_t v = 0; v < kVectors; ++v) {
      first[v] = second[v] = hn::Set(floats, INFINITY);
      nearest[v] = hn::Zero(ints);
    }
    auto number = hn::Zero(ints);
    for (size_t centroid = 0; centroid < centroids.size(); centroid += kDims) {
#pragma GCC unroll 2
      for (size_t v = 0; v < kVectors; ++v) {
        auto square = hn::Zero(floats);
#pragma GCC unroll 8
        for (uint32_t dim = 0; dim < kDims; ++dim) {
          const auto gap = hn::Sub(hn::Load(floats, &lanes.values[dim][at + v * kLanes]),
                                   hn::Set(floats, centroids[centroid + dim]));
          square = hn::MulAdd(gap, gap, square);
        }
        nearest[v] =
            hn::IfThenElse(hn::RebindMask(ints, hn::Lt(square, first[v])), number, nearest[v]);
        second[v] = hn::Min(second[v], hn::Max(square, first[v]));
        first[v] = hn::Min(first[v], square);
      }
      number = hn::Add(number, hn::Set(ints, 1));
    }
    for (size_t v = 0; v < kVectors; ++v) {
      hn::Store(first[v], floats, &lanes.first[at + v * kLanes]);
      hn::Store(second[v], floats, &lanes.second[at + v * kLanes]);
      hn::Store(nearest[v], ints, &lanes.nearest[at + v * kLanes]);
    }
  }
}

void FindNearestTwo(uint32_t dims, std::span<const float> centroids, size_t points,
                    NearestTwo& lanes) {
  find(dims, centroids, points, lanes);
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

void find_nearest_two(uint32_t dims, std::span<const float> centroids, size_t points,
                      NearestTwo& lanes) {
  AKIN_DISPATCH(FindNearestTwo)(dims, centroids, points, lanes);
}

}  // namespace akin::kernels::cpu
#endif
