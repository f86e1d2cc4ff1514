#include "kernels/cpu/scan/quantise.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/bound.h"
#include "kernels/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/scan/quantise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr float kLargestCode = 127;
/// Below this, the reciprocal of a scale could overflow.
constexpr float kSmallestOffset = 1e-30F;
/// Covers the rounding of a float32 sum of 16,000 squares.
constexpr double kSumSlack = 1.002;

struct Totals {
  float squared_error = 0;
  int32_t squared_codes = 0;
  int32_t codes = 0;
};

template <class D>
HWY_INLINE float largest_offset(D d, const float* x, const float* centre, size_t from, size_t to) {
  auto largest = hn::Zero(d);
  for (size_t i = from; i < to; i += hn::Lanes(d)) {
    largest = hn::Max(largest, hn::AbsDiff(hn::LoadU(d, x + i), hn::LoadU(d, centre + i)));
  }
  return hn::GetLane(hn::MaxOfLanes(d, largest));
}

/// Errors are summed in units of one code, where they neither underflow nor overflow.
template <class D>
HWY_INLINE void encode(D d, const float* x, const float* centre, size_t from, size_t to,
                       float per_unit, int8_t* codes, Totals& totals) {
  const hn::RebindToSigned<D> ints;
  const hn::Rebind<int8_t, D> bytes;
  auto squared_error = hn::Zero(d);
  auto squared_codes = hn::Zero(ints);
  auto sum = hn::Zero(ints);
  for (size_t i = from; i < to; i += hn::Lanes(d)) {
    const auto offset = hn::Sub(hn::LoadU(d, x + i), hn::LoadU(d, centre + i));
    const auto scaled = hn::Mul(offset, hn::Set(d, per_unit));
    const auto code = hn::NearestInt(scaled);
    const auto error = hn::Sub(scaled, hn::ConvertTo(d, code));
    squared_error = hn::MulAdd(error, error, squared_error);
    squared_codes = hn::Add(squared_codes, hn::Mul(code, code));
    sum = hn::Add(sum, code);
    hn::StoreU(hn::DemoteTo(bytes, code), bytes, codes + i);
  }
  totals.squared_error += hn::GetLane(hn::SumOfLanes(d, squared_error));
  totals.squared_codes += hn::GetLane(hn::SumOfLanes(ints, squared_codes));
  totals.codes += hn::GetLane(hn::SumOfLanes(ints, sum));
}

Quantised Quantise(const float* x, const float* centre, size_t dims, int8_t* codes) {
  const hn::ScalableTag<float> wide;
  const hn::CappedTag<float, 1> single;
  const size_t whole = dims - dims % hn::Lanes(wide);
  const float largest = std::max(largest_offset(wide, x, centre, 0, whole),
                                 largest_offset(single, x, centre, whole, dims));
  if (largest < kSmallestOffset || largest > kMaxCoveredNorm) {
    std::fill_n(codes, dims, 0);
    const float negligible = kSmallestOffset * std::sqrt(static_cast<float>(dims) + 1);
    return {.error = largest > kMaxCoveredNorm ? INFINITY : negligible};
  }

  const float per_unit = kLargestCode / largest;
  Totals totals;
  encode(wide, x, centre, 0, whole, per_unit, codes, totals);
  encode(single, x, centre, whole, dims, per_unit, codes, totals);
  const float scale = 1 / per_unit;
  const double code_norm = std::sqrt(static_cast<double>(totals.squared_codes));
  const double error = std::sqrt(totals.squared_error) * kSumSlack + code_norm * kRoundingSlack;
  return {scale, static_cast<float>(scale * code_norm), static_cast<float>(scale * error),
          totals.codes};
}

Quantised QuantiseToNibbles(const float* x, const float* centre, size_t dims, int8_t* bytes) {
  // Max's best uniform step for 16 levels of a normal distribution, in standard deviations.
  constexpr double kStep = 0.335;
  // The sums run in lanes of their own, so the compiler may vectorise them and change no result.
  using Sums = std::array<double, 2 * kStepDims>;
  const auto total = [](const Sums& sums) { return std::reduce(sums.begin(), sums.end()); };
  Sums squares = {};
  for (size_t first = 0; first < dims; first += squares.size()) {
    for (size_t i = 0; i < squares.size(); ++i) {
      const double offset = double{x[first + i]} - centre[first + i];
      squares[i] += offset * offset;
    }
  }
  const double square = total(squares);
  const double per_step =
      square > 0 ? 1 / (kStep * std::sqrt(square / static_cast<double>(dims))) : 0;

  Sums products = {};
  Sums squared_codes = {};
  for (size_t first = 0; first < dims; first += products.size()) {
    std::array<int32_t, 2 * kStepDims> nibbles;
    for (size_t i = 0; i < nibbles.size(); ++i) {
      const double offset = double{x[first + i]} - centre[first + i];
      nibbles[i] = static_cast<int32_t>(
          std::min(std::max(offset * per_step + 8, 0.0), double{kLargestNibble}));
      const double code = 2 * nibbles[i] - kLargestNibble;
      products[i] += code * offset;
      squared_codes[i] += code * code;
    }
    for (size_t i = 0; i < kStepDims; ++i)
      *bytes++ = static_cast<int8_t>(nibbles[i] | nibbles[i + kStepDims] << 4);
  }
  // The scale is the one of least squares.
  const double codes = total(squared_codes);
  const double scale = static_cast<float>(total(products) / codes);
  const double error = std::max(0.0, square - 2 * scale * total(products) + scale * scale * codes);
  return {
      static_cast<float>(scale), static_cast<float>(scale * std::sqrt(codes)),
      static_cast<float>(std::sqrt(error) + kRoundingSlack * std::sqrt(square)) + kSmallestOffset};
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

Quantised quantise(const float* x, const float* centre, size_t dims, int8_t* codes) {
  return AKIN_DISPATCH(Quantise)(x, centre, dims, codes);
}

Quantised quantise_to_nibbles(const float* x, const float* centre, size_t dims, int8_t* bytes) {
  return AKIN_DISPATCH(QuantiseToNibbles)(x, centre, dims, bytes);
}

}  // namespace akin::kernels::cpu
#endif
