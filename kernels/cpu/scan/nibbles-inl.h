// The product of a block of 4-bit codes (kernels/codes.h) with a few int8 queries.

#if defined(AKIN_NIBBLES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AKIN_NIBBLES_INL_H
#undef AKIN_NIBBLES_INL_H
#else
#define AKIN_NIBBLES_INL_H
#endif

#include "kernels/cpu/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

template <size_t kQueries>
void multiply_nibbles(const Strips& live, const Strips& /*next*/, uint32_t dims,
                      const Codes* queries, BlockProducts* products) {
  for (size_t query = 0; query < kQueries; ++query) {
    for (uint32_t i = 0; i < live.count * kStripRows; ++i) {
      const uint32_t row = live.first_rows[i / kStripRows] + i % kStripRows;
      products[query][row] =
          reference::nibble_product(live.block, row, queries[query].values, dims);
    }
  }
}

#else

/// The vectors of nibbles in a group: the low and the high ones of each of its steps.
constexpr size_t kGroupPlanes = kNibbleGroupDims / kStepDims;

HWY_INLINE Vector four_codes(const int8_t* codes) {
  int32_t four = 0;
  memcpy(&four, codes, sizeof four);
  return hn::Set(Ints(), four);
}

/// Adds the products of a group's nibbles, each plus kRowBias, with the query's codes.
HWY_INLINE Vector add_group(Vector sum, const Vector* planes, const int8_t* codes) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4
  // Nibbles are unsigned and small, so they need no signs moved, and a whole group fits 16 bits.
  const hn::Repartition<int16_t, Ints> shorts;
  auto pairs = hn::Zero(shorts);
#pragma GCC unroll 8
  for (size_t i = 0; i < kGroupPlanes; ++i) {
    const Vector query = four_codes(codes + i * kStepDims);
#if HWY_TARGET == HWY_AVX2
    pairs = hn::Add(pairs, decltype(pairs){_mm256_maddubs_epi16(planes[i].raw, query.raw)});
  }
  return hn::Add(sum, Vector{_mm256_madd_epi16(pairs.raw, _mm256_set1_epi16(1))});
#else
    pairs = hn::Add(pairs, decltype(pairs){_mm_maddubs_epi16(planes[i].raw, query.raw)});
  }
  return hn::Add(sum, Vector{_mm_madd_epi16(pairs.raw, _mm_set1_epi16(1))});
#endif
#else
#pragma GCC unroll 8
  for (size_t i = 0; i < kGroupPlanes; ++i)
    sum = dot4(sum, planes[i], four_codes(codes + i * kStepDims));
  return sum;
#endif
}

/// The products of a block's live strips. Each step also requests the same step of `next`.
template <size_t kQueries>
HWY_NOINLINE void multiply_nibbles(const Strips& live, const Strips& next, uint32_t dims,
                                   const Codes* queries, BlockProducts* HWY_RESTRICT products) {
  constexpr Ints kInts;
  constexpr size_t kLanes = hn::MaxLanes(kInts);
  const Vector low = hn::Set(kInts, 0x0F0F0F0F);
  const auto for_each_vector = [&live](auto visit) HWY_ATTR AKIN_INLINE_LAMBDA {
    for (uint32_t strip = 0; strip < live.count; ++strip) {
#pragma GCC unroll 4
      for (size_t row = 0; row < kStripRows; row += kLanes) visit(live.first_rows[strip] + row);
    }
  };
  for_each_vector([&](size_t row) HWY_ATTR AKIN_INLINE_LAMBDA {
    for (size_t query = 0; query < kQueries; ++query)
      hn::Store(hn::Zero(kInts), kInts, products[query] + row);
  });
  for (uint32_t dim = 0; dim < dims; dim += kNibbleGroupDims) {
    const size_t offset = code_offset(0, dim / 2);
    for (size_t step = 0; step < kGroupPlanes / 2; ++step)
      next.prefetch(offset + step * kStepBytes);
    for_each_vector([&](size_t row) HWY_ATTR AKIN_INLINE_LAMBDA {
      Vector planes[kGroupPlanes];
#pragma GCC unroll 4
      for (size_t step = 0; step < kGroupPlanes / 2; ++step) {
        const Vector bytes = hn::LoadU(
            kInts, reinterpret_cast<const int32_t*>(live.block + offset + step * kStepBytes) + row);
        planes[2 * step] = hn::And(bytes, low);
        planes[2 * step + 1] = hn::And(hn::ShiftRight<4>(bytes), low);
      }
#pragma GCC unroll 6
      for (size_t query = 0; query < kQueries; ++query) {
        int32_t* sums = products[query] + row;
        hn::Store(add_group(hn::Load(kInts, sums), planes, queries[query].values + dim), kInts,
                  sums);
      }
    });
  }
  for_each_vector([&](size_t row) HWY_ATTR AKIN_INLINE_LAMBDA {
    for (size_t query = 0; query < kQueries; ++query) {
      const Vector sums = hn::Load(kInts, products[query] + row);
      const Vector excess = hn::Set(kInts, (2 * kRowBias + kLargestNibble) * queries[query].sum);
      hn::Store(hn::Sub(hn::Add(sums, sums), excess), kInts, products[query] + row);
    }
  });
}

#endif

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
