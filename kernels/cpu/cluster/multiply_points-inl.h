// The int8 product of a block of rows with the points of kernels/points.h.

#if defined(AKIN_MULTIPLY_POINTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AKIN_MULTIPLY_POINTS_INL_H
#undef AKIN_MULTIPLY_POINTS_INL_H
#else
#define AKIN_MULTIPLY_POINTS_INL_H
#endif

#include "kernels/cpu/multiply-inl.h"
#include "kernels/points.h"

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {

using Floats = hn::ScalableTag<float>;
constexpr uint32_t kFloatLanes = hn::MaxLanes(Floats());
/// A panel of so few rows is spared the rest of its block.
constexpr uint32_t kFewRows = 16;
/// So many points share each block while it is in the nearest caches.
constexpr size_t kGroupPoints = 4 * kQueryTile;

HWY_INLINE const PointTerms& terms_of(const std::byte* point) {
  return *reinterpret_cast<const PointTerms*>(point);
}

/// Calls visit(i, products) for each point from `first` up to `last`.
template <uint32_t kRows, size_t kPoints = kQueryTile, class PointAt, class Visit>
HWY_INLINE void multiply_points(const std::byte* block, uint32_t dims, size_t first, size_t last,
                                PointAt point_at, Visit visit) {
  for (; first + kPoints <= last; first += kPoints) {
    Codes codes[kPoints];
    for (size_t i = 0; i < kPoints; ++i) {
      const std::byte* point = point_at(first + i);
      codes[i] = {reinterpret_cast<const int8_t*>(point + sizeof(PointTerms)),
                  terms_of(point).code_sum};
    }
    HWY_ALIGN BlockProducts products[kPoints];
    multiply<kPoints, false, kRows>(block, dims, codes, products);
    for (size_t i = 0; i < kPoints; ++i) visit(first + i, products[i]);
  }
  if constexpr (kPoints > 1) multiply_points<kRows, 1>(block, dims, first, last, point_at, visit);
}

HWY_INLINE float least(hn::Vec<Floats> lanes) {
  return hn::GetLane(hn::MinOfLanes(Floats(), lanes));
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
