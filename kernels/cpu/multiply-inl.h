// The int8 product of a block of rows with a few queries: the inner loop of every vector kernel.

#if defined(AKIN_MULTIPLY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AKIN_MULTIPLY_INL_H
#undef AKIN_MULTIPLY_INL_H
#else
#define AKIN_MULTIPLY_INL_H
#endif

#include <hwy/highway.h>

#include <bit>

#include "kernels/reference/scan.h"

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

struct Codes {
  const int8_t* values;
  int32_t sum;
};

using BlockProducts = int32_t[kBlockRows];

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

constexpr size_t kQueryTile = 1;

template <size_t kQueries, bool kFetchAhead, uint32_t kRows = kBlockRows>
void multiply(const std::byte* block, uint32_t dims, const Codes* queries,
              BlockProducts* products) {
  for (size_t query = 0; query < kQueries; ++query) {
    for (uint32_t row = 0; row < kRows; ++row) {
      products[query][row] = reference::code_product(block, row, queries[query].values, dims);
    }
  }
}

#else

using Ints = hn::ScalableTag<int32_t>;
using Vector = hn::Vec<Ints>;

// Highway 1.0 has no int8 dot product. Each lane of dot4 adds the products of its four bytes, after
// kRowBias is added to those of `rows`. No code is -128, so pairs of products fit 16 bits.
#if HWY_TARGET <= HWY_AVX3_DL
constexpr size_t kAccumulators = 24;
constexpr int32_t kRowBias = 128;
HWY_INLINE Vector dot4(Vector sum, Vector rows, Vector query) {
  const __m512i biased = _mm512_xor_si512(rows.raw, _mm512_set1_epi8(INT8_MIN));
  // Highway 1.0 checks the processor for this instruction, but does not enable its intrinsic.
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(biased), "v"(query.raw));
  return sum;
}
#elif HWY_TARGET == HWY_AVX2
constexpr size_t kAccumulators = 8;
constexpr int32_t kRowBias = 0;
HWY_INLINE Vector dot4(Vector sum, Vector rows, Vector query) {
  const __m256i pairs =
      _mm256_maddubs_epi16(_mm256_abs_epi8(query.raw), _mm256_sign_epi8(rows.raw, query.raw));
  return hn::Add(sum, Vector{_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))});
}
#elif HWY_ARCH_X86
constexpr size_t kAccumulators = 8;
constexpr int32_t kRowBias = 0;
HWY_INLINE Vector dot4(Vector sum, Vector rows, Vector query) {
  const __m128i pairs =
      _mm_maddubs_epi16(_mm_abs_epi8(query.raw), _mm_sign_epi8(rows.raw, query.raw));
  return hn::Add(sum, Vector{_mm_madd_epi16(pairs, _mm_set1_epi16(1))});
}
#else
constexpr size_t kAccumulators = 16;
constexpr int32_t kRowBias = 0;
HWY_INLINE Vector dot4(Vector sum, Vector rows, Vector query) {
  const int8x16_t a = vreinterpretq_s8_s32(rows.raw);
  const int8x16_t b = vreinterpretq_s8_s32(query.raw);
  const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
  return Vector(vpadalq_s16(sum.raw, pairs));
}
#endif

/// How far ahead of the scan memory is requested.
constexpr size_t kPrefetchBytes = 4096;
constexpr size_t kCacheLine = 64;

/// How many queries share one pass over a block.
constexpr size_t kQueryTile = std::max<size_t>(4, kAccumulators / 4);

/// The products of a block's first kRows rows with kQueries queries, in strips that fit the
/// registers. kFetchAhead is for the first pass over blocks that come from memory.
template <size_t kQueries, bool kFetchAhead, uint32_t kRows = kBlockRows>
HWY_NOINLINE void multiply(const std::byte* block, uint32_t dims, const Codes* queries,
                           BlockProducts* products) {
  constexpr Ints kInts;
  constexpr size_t kLanes = hn::MaxLanes(kInts);
  constexpr size_t kStrip = std::min(kRows / kLanes, std::bit_floor(kAccumulators / kQueries));
  const size_t query_bytes = padded_dims(dims);

  for (uint32_t first = 0; first < kRows; first += kStrip * kLanes) {
    Vector sums[kQueries * kStrip];
#pragma GCC unroll 24
    for (size_t i = 0; i < kQueries * kStrip; ++i) {
      sums[i] = hn::Set(kInts, -kRowBias * queries[i / kStrip].sum);
    }
    const std::byte* step = block + code_offset(first, 0);
    size_t dim = 0;
    do {
      for (size_t line = 0; kFetchAhead && line < kStrip * sizeof(Vector); line += kCacheLine) {
        __builtin_prefetch(step + kPrefetchBytes + line);
      }
#pragma GCC unroll 6
      for (size_t query = 0; query < kQueries; ++query) {
        int32_t four = 0;
        memcpy(&four, queries[query].values + dim, sizeof four);
#pragma GCC unroll 16
        for (size_t i = 0; i < kStrip; ++i) {
          const Vector rows = hn::LoadU(kInts, reinterpret_cast<const int32_t*>(step) + i * kLanes);
          sums[query * kStrip + i] = dot4(sums[query * kStrip + i], rows, hn::Set(kInts, four));
        }
      }
      step += kStepBytes;
    } while ((dim += kStepDims) < query_bytes);
#pragma GCC unroll 24
    for (size_t i = 0; i < kQueries * kStrip; ++i) {
      hn::StoreU(sums[i], kInts, products[i / kStrip] + first + i % kStrip * kLanes);
    }
  }
}

#endif

/// The mask of the values that are at most their limits. limit_at(i) loads those from the i-th on.
template <uint32_t kRows = kBlockRows, class Limit>
HWY_INLINE RowMask at_most(const float* values, Limit limit_at) {
  const hn::ScalableTag<float> floats;
  RowMask mask = 0;
  for (uint32_t first = 0; first < kRows; first += hn::MaxLanes(floats)) {
    RowMask lanes = 0;
    hn::StoreMaskBits(floats, hn::Le(hn::LoadU(floats, values + first), limit_at(first)),
                      reinterpret_cast<uint8_t*>(&lanes));
    mask |= lanes << first;
  }
  return mask;
}

template <uint32_t kRows = kBlockRows>
HWY_INLINE RowMask at_most(const float* values, float limit) {
  return at_most<kRows>(values, [limit](uint32_t /*first*/)
                                    HWY_ATTR { return hn::Set(hn::ScalableTag<float>(), limit); });
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
