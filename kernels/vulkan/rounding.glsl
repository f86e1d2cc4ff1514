// Correctly rounded roots and quotients, for the formulas of kernels/bound.h. Vulkan's own may be a
// few units off, so they are corrected in integers.

uint64_t mantissa(uint bits) {
  return uint64_t(bits & 0x7FFFFF | 0x800000);
}

int exponent(uint bits) {
  return int(bits >> 23) - 150;
}

bool is_ordinary(float value) {
  return value > 2e-38 && value < 3e38;
}

const uint kDoubt = 8;

/// Each steps up from under the estimate while the midpoint to the next float is too small.
float rounded_root(float square) {
  if (!is_ordinary(square)) return sqrt(square);
  const uint x = floatBitsToUint(square);
  uint root = floatBitsToUint(sqrt(square)) - kDoubt;
  for (uint i = 0; i < 2 * kDoubt; ++i, ++root) {
    const uint64_t midpoint = 2 * mantissa(root) + 1;
    if (midpoint * midpoint > mantissa(x) << (exponent(x) - 2 * exponent(root) + 2)) break;
  }
  return uintBitsToFloat(root);
}

float rounded_quotient(float dividend, float divisor) {
  const float estimate = dividend / divisor;
  if (!is_ordinary(abs(dividend)) || !is_ordinary(divisor) || !is_ordinary(abs(estimate))) {
    return estimate;
  }
  const uint a = floatBitsToUint(abs(dividend));
  const uint b = floatBitsToUint(divisor);
  uint quotient = floatBitsToUint(abs(estimate)) - kDoubt;
  for (uint i = 0; i < 2 * kDoubt; ++i, ++quotient) {
    const int shift = exponent(a) - exponent(b) - exponent(quotient) + 1;
    if ((2 * mantissa(quotient) + 1) * mantissa(b) > mantissa(a) << shift) break;
  }
  return uintBitsToFloat(quotient | floatBitsToUint(estimate) & 0x80000000);
}
