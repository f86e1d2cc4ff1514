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

HWY_INLINE Vector four_codes(const int8_t* codes) {
  int32_t four = 0;
  memcpy(&four, codes, sizeof four);
  return hn::Set(Ints(), four);
}

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4
// Nibbles are unsigned and small, so they need no signs moved, and a group's sums fit 16 bits.
#if HWY_TARGET == HWY_AVX2
HWY_INLINE Vector add_nibbles(Vector group, Vector nibbles, Vector query) {
  return Vector{_mm256_add_epi16(group.raw, _mm256_maddubs_epi16(nibbles.raw, query.raw))};
}
HWY_INLINE Vector group_sums(Vector group) {
  return Vector{_mm256_madd_epi16(group.raw, _mm256_set1_epi16(1))};
}
#else
HWY_INLINE Vector add_nibbles(Vector group, Vector nibbles, Vector query) {
  return Vector{_mm_add_epi16(group.raw, _mm_maddubs_epi16(nibbles.raw, query.raw))};
}
HWY_INLINE Vector group_sums(Vector group) {
  return Vector{_mm_madd_epi16(group.raw, _mm_set1_epi16(1))};
}
#endif
#else
HWY_INLINE Vector add_nibbles(Vector group, Vector nibbles, Vector query) {
  return dot4(group, nibbles, query);
}
HWY_INLINE Vector group_sums(Vector group) {
  return group;
}
#endif

/// As multiply_rows() is for int8 codes. Each step of the first pass also requests that of `next`.
template <size_t kQueries, uint32_t kStrips>
HWY_NOINLINE void multiply_nibble_strips(const Strips& live, const Strips next, uint32_t dims,
                                         const Codes* queries,
                                         BlockProducts* HWY_RESTRICT products) {
  constexpr Ints kInts;
  constexpr size_t kLanes = hn::MaxLanes(kInts);
  constexpr size_t kRows = size_t{kStrips} * kStripRows;
  constexpr size_t kPass = even_share(kRows / kLanes, kAccumulators / kQueries);
  const Vector low = hn::Set(kInts, 0x0F0F0F0F);
  const auto row_at = [&live](size_t i) AKIN_INLINE_LAMBDA {
    return kStrips == kBlockStrips ? i : live.first_rows[i / kStripRows] + i % kStripRows;
  };

  for (size_t first = 0; first < kRows; first += kPass * kLanes) {
    for (uint32_t group = 0; group < dims; group += kNibbleGroupDims) {
      Vector sums[kQueries * kPass];
#pragma GCC unroll 24
      for (size_t i = 0; i < kQueries * kPass; ++i) sums[i] = hn::Zero(kInts);
#pragma GCC unroll 1
      for (uint32_t dim = group; dim < group + kNibbleGroupDims; dim += 2 * kStepDims) {
        const size_t offset = code_offset(0, dim / 2);
        if (first == 0) next.prefetch(offset);
#pragma GCC unroll 16
        for (size_t i = 0; i < kPass; ++i) {
          const Vector bytes =
              hn::LoadU(kInts, reinterpret_cast<const int32_t*>(live.block + offset) +
                                   row_at(first + i * kLanes));
#pragma GCC unroll 6
          for (size_t query = 0; query < kQueries; ++query) {
            const int8_t* codes = queries[query].values + dim;
            Vector& sum = sums[query * kPass + i];
            sum = add_nibbles(sum, hn::And(bytes, low), four_codes(codes));
            sum = add_nibbles(sum, hn::And(hn::ShiftRight<4>(bytes), low),
                              four_codes(codes + kStepDims));
          }
        }
      }
#pragma GCC unroll 24
      for (size_t i = 0; i < kQueries * kPass; ++i) {
        int32_t* out = products[i / kPass] + row_at(first + i % kPass * kLanes);
        const Vector before =
            group > 0 ? hn::Load(kInts, out)
                      : hn::Set(kInts, -(2 * kRowBias + kLargestNibble) * queries[i / kPass].sum);
        hn::Store(hn::Add(before, hn::ShiftLeft<1>(group_sums(sums[i]))), kInts, out);
      }
    }
  }
}

/// The products of a block's live strips.
template <size_t kQueries, uint32_t kStrips = kBlockStrips>
HWY_INLINE void multiply_nibbles(const Strips& live, const Strips& next, uint32_t dims,
                                 const Codes* queries, BlockProducts* products) {
  if constexpr (kStrips > 1) {
    if (live.count < kStrips)
      return multiply_nibbles<kQueries, kStrips - 1>(live, next, dims, queries, products);
  }
  multiply_nibble_strips<kQueries, kStrips>(live, next, dims, queries, products);
}

#endif

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
