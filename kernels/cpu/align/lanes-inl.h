// Operations across lanes that the alignment kernels need and Highway 1.0 lacks. Like Highway's own
// headers, this one is included once for each target.

#if defined(AKIN_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AKIN_LANES_INL_H
#undef AKIN_LANES_INL_H
#else
#define AKIN_LANES_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/alignment.h"

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

template <class T>
constexpr size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

template <class T>
HWY_INLINE Vector<T> all(int32_t value) {
  return hn::Set(hn::ScalableTag<T>(), static_cast<T>(value));
}

/// table[codes[i]] in lane i, for a table of kLetters. Reads a whole vector of codes.
template <class T>
HWY_INLINE Vector<T> look_up(const int8_t* table, const uint8_t* codes) {
#if HWY_TARGET == HWY_SCALAR
  return all<T>(table[*codes]);
#else
  const hn::ScalableTag<int8_t> bytes;
  const auto letters = hn::LoadU(bytes, reinterpret_cast<const int8_t*>(codes));
#if HWY_TARGET == HWY_AVX3_DL
  const auto entries = hn::LoadU(hn::Half<decltype(bytes)>(), table);
  const Vector<int8_t> found{
      _mm512_maskz_permutexvar_epi8(~0ULL, letters.raw, _mm512_castsi256_si512(entries.raw))};
#else
  const auto within = hn::And(letters, hn::Set(bytes, 15));
  const auto found = hn::IfThenElse(
      hn::Eq(letters, within), hn::TableLookupBytes(hn::LoadDup128(bytes, table), within),
      hn::TableLookupBytes(hn::LoadDup128(bytes, table + 16), within));
#endif
  if constexpr (sizeof(T) == 1) {
    return found;
  } else if constexpr (sizeof(T) == 2) {
    return hn::PromoteTo(hn::ScalableTag<T>(), hn::LowerHalf(found));
  } else {
    return hn::PromoteTo(hn::ScalableTag<T>(), hn::LowerHalf(hn::LowerHalf(found)));
  }
#endif
}

/// Moves each lane up by kCount, a power of two. `fill`, whose lanes are equal, enters at the
/// bottom.
template <class T, size_t kCount>
HWY_INLINE Vector<T> shift_up([[maybe_unused]] Vector<T> lanes, Vector<T> fill) {
#if HWY_TARGET == HWY_SCALAR
  return fill;
#else
  const hn::ScalableTag<T> tag;
  constexpr int kBytes = kCount * sizeof(T);
  // Bytes move only within blocks of 16, so first line up the block beneath each.
#if HWY_TARGET == HWY_AVX3_DL
  const Vector<T> beneath{
      _mm512_maskz_alignr_epi64(0xFF, lanes.raw, fill.raw, kBytes == 32 ? 4 : 6)};
#elif HWY_TARGET == HWY_AVX2
  const Vector<T> beneath = hn::ConcatLowerLower(tag, lanes, fill);
#else
  const Vector<T> beneath = fill;
#endif
  if constexpr (kBytes >= 16) {
    return beneath;
  } else {
    return hn::CombineShiftRightBytes<16 - kBytes>(tag, lanes, beneath);
  }
#endif
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
