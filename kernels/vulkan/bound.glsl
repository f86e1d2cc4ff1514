// kernels/bound.h, with the same bits. Vulkan's roots and quotients may be a few units off, so they
// are corrected in integers.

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

float raw_bound(QueryTerms query, RowTerms row, int code_product) {
  precise float product = float(code_product) * query.scale * row.scale;
  precise float squares = query.code_norm * query.code_norm + row.code_norm * row.code_norm;
  precise float raw = query.metric == kL2
      ? squares * (1 - kRoundingSlack) - 2 * product
      : query.offset + query.per_along * row.along + product + query.per_error * row.error +
            query.per_code_norm * row.code_norm + query.per_norm * row.norm;
  return raw;
}

/// False only where the bound surely exceeds the limit.
bool may_be_within(QueryTerms query, RowTerms row, float raw, float limit) {
  if (query.metric == kL2) {
    const float reach = (limit + query.error + row.error) * ((1 + kRoundingSlack) / query.shrink);
    return !(raw > reach * reach);
  }
  if (query.metric != kCosine) return !(raw < -limit);
  const float least = (-limit - kRoundingSlack * abs(limit) - kMinCoveredNorm) * query.norm;
  return row.norm < kMinCoveredNorm || !(raw < least * row.norm);
}

float bound(QueryTerms query, RowTerms row, float raw) {
  if (query.metric == kL2) {
    precise float lowest = rounded_root(raw > 0 ? raw : 0) * query.shrink - (query.error + row.error);
    return lowest > 0 ? lowest : 0;
  }
  float highest = raw;
  if (query.metric == kCosine) {
    precise float norms = query.norm * row.norm;
    highest = row.norm == 0                ? -query.zero_row_bound
              : row.norm < kMinCoveredNorm ? INFINITY
                                           : rounded_quotient(raw, norms);
  }
  return highest < INFINITY ? -highest : -INFINITY;
}
