#include "kernels/cpu/sums.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
using Vector = hn::Vec<Doubles>;
constexpr size_t kLanes = hn::MaxLanes(Doubles());
constexpr size_t kVectors = kPartialSums / kLanes;

enum Term { kAB, kAA, kBB, kSquaredDifference, kAbsoluteDifference };

template <Term kTerm>
class Sum {
 public:
  HWY_INLINE Sum() {
    for (Vector& partial : partials_) partial = hn::Zero(Doubles());
  }

  /// Adds kPartialSums elements.
  HWY_INLINE void add(const float* a, const float* b) {
    const hn::Rebind<float, Doubles> floats;
    for (size_t i = 0; i < kVectors; ++i) {
      const Vector x = hn::PromoteTo(Doubles(), hn::LoadU(floats, a + i * kLanes));
      const Vector y = hn::PromoteTo(Doubles(), hn::LoadU(floats, b + i * kLanes));
      partials_[i] = hn::Add(partials_[i], term(x, y));
    }
  }

  HWY_INLINE double total() const {
    double sums[kPartialSums];
    for (size_t i = 0; i < kVectors; ++i) hn::StoreU(partials_[i], Doubles(), sums + i * kLanes);
#pragma GCC unroll 4
    for (size_t half = kPartialSums / 2; half > 0; half /= 2) {
      for (size_t i = 0; i < half; ++i) sums[i] += sums[i + half];
    }
    return sums[0];
  }

 private:
  static HWY_INLINE Vector term(Vector x, Vector y) {
    if (kTerm == kAB) return hn::Mul(x, y);
    if (kTerm == kAA) return hn::Mul(x, x);
    if (kTerm == kBB) return hn::Mul(y, y);
    const Vector difference = hn::Sub(x, y);
    return kTerm == kSquaredDifference ? hn::Mul(difference, difference) : hn::Abs(difference);
  }

  Vector partials_[kVectors];
};

template <class... Sums>
HWY_INLINE auto totals(const float* a, const float* b, size_t dims, Sums... sums) {
  const size_t whole = dims - dims % kPartialSums;
  for (size_t i = 0; i < whole; i += kPartialSums) (sums.add(a + i, b + i), ...);
  if (whole < dims) {
    float a_rest[kPartialSums] = {};
    float b_rest[kPartialSums] = {};
    std::copy(a + whole, a + dims, a_rest);
    std::copy(b + whole, b + dims, b_rest);
    (sums.add(a_rest, b_rest), ...);
  }
  return std::array{sums.total()...};
}

double Dot(const float* a, const float* b, size_t dims) {
  return totals(a, b, dims, Sum<kAB>())[0];
}

double SquaredDifference(const float* a, const float* b, size_t dims) {
  return totals(a, b, dims, Sum<kSquaredDifference>())[0];
}

double AbsoluteDifference(const float* a, const float* b, size_t dims) {
  return totals(a, b, dims, Sum<kAbsoluteDifference>())[0];
}

Products AllProducts(const float* a, const float* b, size_t dims) {
  const auto [ab, aa, bb] = totals(a, b, dims, Sum<kAB>(), Sum<kAA>(), Sum<kBB>());
  return {ab, aa, bb};
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

HWY_EXPORT(Dot);
HWY_EXPORT(SquaredDifference);
HWY_EXPORT(AbsoluteDifference);
HWY_EXPORT(AllProducts);

double dot(const float* a, const float* b, size_t dims) {
  return HWY_DYNAMIC_DISPATCH(Dot)(a, b, dims);
}

double squared_difference(const float* a, const float* b, size_t dims) {
  return HWY_DYNAMIC_DISPATCH(SquaredDifference)(a, b, dims);
}

double absolute_difference(const float* a, const float* b, size_t dims) {
  return HWY_DYNAMIC_DISPATCH(AbsoluteDifference)(a, b, dims);
}

Products products(const float* a, const float* b, size_t dims) {
  return HWY_DYNAMIC_DISPATCH(AllProducts)(a, b, dims);
}

}  // namespace akin::kernels::cpu
#endif
