#include "kernels/cpu/sums.h"

#include <algorithm>
#include <array>

#include "kernels/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

enum Term { kAB, kAA, kBB, kSquaredDifference, kAbsoluteDifference };

template <class D>
HWY_INLINE double fold(D /*lanes*/, hn::Vec<D> sums) {
  if constexpr (hn::MaxLanes(D()) == 1) {
    return hn::GetLane(sums);
  } else {
#if HWY_TARGET != HWY_SCALAR
    const hn::Half<D> half;
    return fold(half, hn::Add(hn::LowerHalf(half, sums), hn::UpperHalf(half, sums)));
#endif
  }
}

template <class Number, Term kTerm>
class Sum {
 public:
  HWY_INLINE Sum() {
    for (Vector& partial : partials_) partial = hn::Zero(Numbers());
  }

  /// Adds kPartialSums elements.
  HWY_INLINE void add(const float* a, const float* b) {
    for (size_t i = 0; i < kVectors; ++i) {
      partials_[i] = hn::Add(partials_[i], term(load(a + i * kLanes), load(b + i * kLanes)));
    }
  }

  HWY_INLINE double total() {
#pragma GCC unroll 4
    for (size_t half = kVectors / 2; half > 0; half /= 2) {
      for (size_t i = 0; i < half; ++i) partials_[i] = hn::Add(partials_[i], partials_[i + half]);
    }
    return fold(Numbers(), partials_[0]);
  }

 private:
  using Numbers = hn::ScalableTag<Number>;
  using Vector = hn::Vec<Numbers>;
  static constexpr size_t kLanes = hn::MaxLanes(Numbers());
  static constexpr size_t kVectors = kPartialSums / kLanes;

  static HWY_INLINE Vector load(const float* from) {
    const auto floats = hn::LoadU(hn::Rebind<float, Numbers>(), from);
    if constexpr (std::is_same_v<Number, float>) {
      return floats;
    } else {
      return hn::PromoteTo(Numbers(), floats);
    }
  }

  static HWY_INLINE Vector term(Vector x, Vector y) {
    if (kTerm == kAB) return hn::Mul(x, y);
    if (kTerm == kAA) return hn::Mul(x, x);
    if (kTerm == kBB) return hn::Mul(y, y);
    const Vector difference = hn::Sub(x, y);
    return kTerm == kSquaredDifference ? hn::Mul(difference, difference) : hn::Abs(difference);
  }

  Vector partials_[kVectors];
};

/// With whole stores where loads can be masked, since a vector load of single stores stalls.
HWY_INLINE void copy_rest(const float* from, size_t count, float* to) {
#if HWY_TARGET == HWY_AVX3_DL && !HWY_MEM_OPS_MIGHT_FAULT
  const hn::FixedTag<float, kPartialSums> floats;
  hn::StoreU(hn::MaskedLoad(hn::FirstN(floats, count), floats, from), floats, to);
#else
  std::copy_n(from, count, to);
#endif
}

template <class... Sums>
HWY_INLINE auto totals(const float* a, const float* b, size_t dims, Sums... sums) {
  const size_t whole = dims - dims % kPartialSums;
  for (size_t i = 0; i < whole; i += kPartialSums) (sums.add(a + i, b + i), ...);
  if (whole < dims) {
    float a_rest[kPartialSums] = {};
    float b_rest[kPartialSums] = {};
    copy_rest(a + whole, dims - whole, a_rest);
    copy_rest(b + whole, dims - whole, b_rest);
    (sums.add(a_rest, b_rest), ...);
  }
  return std::array{sums.total()...};
}

template <class Number>
Products all_products(const float* a, const float* b, size_t dims) {
  const auto [ab, aa, bb] =
      totals(a, b, dims, Sum<Number, kAB>(), Sum<Number, kAA>(), Sum<Number, kBB>());
  return {ab, aa, bb};
}

template <class Number, Term kTerm>
double single(const float* a, const float* b, size_t dims) {
  return totals(a, b, dims, Sum<Number, kTerm>())[0];
}

template <class Number>
constexpr Sums kSums = {single<Number, kAB>, single<Number, kSquaredDifference>,
                        single<Number, kAbsoluteDifference>, all_products<Number>};
constexpr Sums kFloat64 = kSums<double>;
constexpr Sums kFloat32 = kSums<float>;

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

const Sums& float64_sums() {
  return *AKIN_DISPATCH(kFloat64);
}

const Sums& float32_sums() {
  return *AKIN_DISPATCH(kFloat32);
}

}  // namespace akin::kernels::cpu
#endif
