// Sums in float64, as in kernels/distances.h. A GPU may flush the smallest float32 values to zero,
// so those are converted by hand.

// RoundingModeRTE. pipelines.cpp adds the same for float32.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 64);

POINTER(Doubles, double, 8);

const double kSmallestFloat = 1.4012984643248171e-45lf;
const double kSmallestFloatsInOne = 7.1362384635297994e44lf;

double widen(uint bits) {
  if ((bits & 0x7F800000) != 0) return double(uintBitsToFloat(bits));
  return double(bits & 0x7FFFFF) * (bits >> 31 == 0 ? kSmallestFloat : -kSmallestFloat);
}

uint narrow(double value) {
  const double units = abs(value) * kSmallestFloatsInOne;
  if (units >= 0x800000) return floatBitsToUint(float(value));
  return uint(roundEven(units)) | unpackDouble2x32(value).y & 0x80000000;
}

double fold(double sums[kPartialSums]) {
  precise double quarters[4];
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    quarters[i] = (sums[i] + sums[i + 8]) + (sums[i + 4] + sums[i + 12]);
  }
  precise double total = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
  return total;
}
