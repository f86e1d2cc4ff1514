#include "src/core/sequence/portable_math.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace akin::portable {
namespace {

/// ln 2 in two parts. The first is short enough that its product with any exponent is exact.
constexpr double kLn2High = 0x1.62e42fee00000p-1;
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

/// The coefficients of a power series, from the ratio of each to the one before. The first is 1.
template <size_t kTerms>
constexpr std::array<double, kTerms> series(double (*ratio)(double index)) {
  std::array<double, kTerms> coefficients = {1};
  for (size_t i = 1; i < kTerms; ++i) {
    coefficients[i] = coefficients[i - 1] * ratio(static_cast<double>(i));
  }
  return coefficients;
}

template <size_t kTerms>
double horner(const std::array<double, kTerms>& coefficients, double x) {
  double sum = 0;
  for (size_t i = kTerms; i-- > 0;) sum = sum * x + coefficients[i];
  return sum;
}

}  // namespace

// Each series has enough terms for 53 bits over the range to which its argument is reduced.

double exp(double x) {
  static constexpr auto kTaylor = series<14>([](double i) { return 1 / i; });
  x = std::clamp(x, -800.0, 800.0);  // beyond these, the result is zero or infinite anyway
  const double twos = std::floor(x * std::numbers::log2e + 0.5);
  return std::ldexp(horner(kTaylor, x - twos * kLn2High - twos * kLn2Low), static_cast<int>(twos));
}

double log(double x) {
  static constexpr auto kAtanh = series<11>([](double i) { return (2 * i - 1) / (2 * i + 1); });
  int twos = 0;
  double fraction = std::frexp(x, &twos);
  if (fraction < std::numbers::sqrt2 / 2) {
    fraction *= 2;
    --twos;
  }
  const double z = (fraction - 1) / (fraction + 1);
  return twos * kLn2High + (2 * z * horner(kAtanh, z * z) + twos * kLn2Low);
}

// The series of erf (Abramowitz and Stegun, 7.1.6) up to 2, where subtracting it from 1 starts to
// lose digits. From there on, the even part of Laplace's continued fraction (7.1.14).
double erfc(double x) {
  static constexpr auto kErf = series<32>([](double i) { return 2 / (2 * i + 1); });
  constexpr int kDepth = 24;
  if (x < -6) return 2;
  if (x < 0) return 2 - erfc(-x);
  if (x > 28) return 0;
  const double square = x * x;
  const double scale = 2 * std::numbers::inv_sqrtpi * x * exp(-square);
  if (x < 2) return 1 - scale * horner(kErf, square);
  // The fraction is summed from its far end, as a quotient, to need only one division.
  double numerator = 1;
  double denominator = 0;
  for (int i = kDepth; i >= 0; --i) {
    const double next =
        (2 * square + 4 * i + 1) * numerator - (2 * i + 1) * (2 * i + 2) * denominator;
    denominator = numerator;
    numerator = next;
  }
  return scale * denominator / numerator;
}

}  // namespace akin::portable
