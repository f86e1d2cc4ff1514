// The int8 product of a block of rows with a few queries: the inner loop of every vector kernel.

#if defined(AKIN_MULTIPLY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AKIN_MULTIPLY_INL_H
#undef AKIN_MULTIPLY_INL_H
#else
#define AKIN_MULTIPLY_INL_H
#endif

#include <hwy/highway.h>

#include <numeric>

#include "kernels/cpu/strips.h"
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

template <size_t kQueries, uint32_t kRows, class RowAt, class Fetch>
void multiply_rows(const std::byte* block, uint32_t dims, const Codes* queries,
                   BlockProducts* products, RowAt row_at, Fetch /*fetch*/) {
  for (size_t query = 0; query < kQueries; ++query) {
    for (uint32_t i = 0; i < kRows; ++i) {
      products[query][row_at(i)] =
          reference::code_product(block, row_at(i), queries[query].values, dims);
    }
  }
}

HWY_INLINE int32_t multiply_row(const int8_t* row, uint32_t dims, const Codes& query) {
  return std::inner_product(row, row + dims, query.values, 0);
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

/// How many queries share one pass over a block.
constexpr size_t kQueryTile = std::max<size_t>(4, kAccumulators / 4);

/// The largest divisor of `count` that is at most `most`.
constexpr size_t even_share(size_t count, size_t most) {
  while (count % most != 0) --most;
  return most;
}

/// The products of kRows rows of a block with kQueries queries, in passes that fit the registers.
/// row_at(i) is the i-th row's place in the block, and keeps the rows of a strip together. Each
/// step calls fetch(its offset in the block, the pass's first i, the pass's rows).
template <size_t kQueries, uint32_t kRows, class RowAt, class Fetch>
HWY_INLINE void multiply_rows(const std::byte* block, uint32_t dims, const Codes* queries,
                              BlockProducts* products, RowAt row_at, Fetch fetch) {
  constexpr Ints kInts;
  constexpr size_t kLanes = hn::MaxLanes(kInts);
  constexpr size_t kPass = even_share(kRows / kLanes, kAccumulators / kQueries);
  const size_t query_bytes = padded_dims(dims);

  for (uint32_t first = 0; first < kRows; first += kPass * kLanes) {
    Vector sums[kQueries * kPass];
#pragma GCC unroll 24
    for (size_t i = 0; i < kQueries * kPass; ++i) {
      sums[i] = hn::Set(kInts, -kRowBias * queries[i / kPass].sum);
    }
    const std::byte* step = block + code_offset(0, 0);
    size_t dim = 0;
    do {
      fetch(step - block, first, kPass * kLanes);
#pragma GCC unroll 6
      for (size_t query = 0; query < kQueries; ++query) {
        int32_t four = 0;
        memcpy(&four, queries[query].values + dim, sizeof four);
#pragma GCC unroll 16
        for (size_t i = 0; i < kPass; ++i) {
          const Vector rows =
              hn::LoadU(kInts, reinterpret_cast<const int32_t*>(step) + row_at(first + i * kLanes));
          sums[query * kPass + i] = dot4(sums[query * kPass + i], rows, hn::Set(kInts, four));
        }
      }
      step += kStepBytes;
    } while ((dim += kStepDims) < query_bytes);
#pragma GCC unroll 24
    for (size_t i = 0; i < kQueries * kPass; ++i) {
      hn::StoreU(sums[i], kInts, products[i / kPass] + row_at(first + i % kPass * kLanes));
    }
  }
}

/// The product of a query with one row whose padded codes are consecutive.
HWY_INLINE int32_t multiply_row(const int8_t* row, uint32_t dims, const Codes& query) {
  constexpr Ints kInts;
  constexpr size_t kLanes = hn::MaxLanes(kInts);
  const size_t steps = steps_for(dims);
  if (steps < kLanes) return std::inner_product(row, row + dims, query.values, 0);
  const auto load = [](const int8_t* codes, size_t step) HWY_ATTR {
    const hn::Repartition<int8_t, Ints> bytes;
    return hn::BitCast(Ints(), hn::LoadU(bytes, codes + step * kStepDims));
  };
  // The last vector is read first. It ends where the row does, and drops what the loop will cover.
  const size_t last = steps - kLanes;
  const auto covered = hn::FirstN(kInts, (kLanes - steps % kLanes) % kLanes);
  Vector sum =
      dot4(hn::Zero(kInts), load(row, last), hn::IfThenZeroElse(covered, load(query.values, last)));
  for (size_t step = 0; step < last; step += kLanes)
    sum = dot4(sum, load(row, step), load(query.values, step));
  return hn::GetLane(hn::SumOfLanes(kInts, sum)) - kRowBias * query.sum;
}

#endif

/// How far ahead of a dense scan memory is requested.
constexpr size_t kPrefetchBytes = 4096;

/// The products of a block's first kRows rows. kFetchAhead is for the first pass over consecutive
/// blocks that come from memory.
template <size_t kQueries, bool kFetchAhead, uint32_t kRows = kBlockRows>
HWY_NOINLINE void multiply(const std::byte* block, uint32_t dims, const Codes* queries,
                           BlockProducts* products) {
  multiply_rows<kQueries, kRows>(
      block, dims, queries, products, [](size_t i) { return i; },
      [block](size_t step, size_t first, size_t rows) AKIN_INLINE_LAMBDA {
        for (size_t row = 0; kFetchAhead && row < rows; row += kStripRows)
          __builtin_prefetch(block + step + (first + row) * kStepDims + kPrefetchBytes);
      });
}

/// The products of a block's live strips, of which there are from one to kStrips. Each step also
/// requests the same step of the strips in `next`.
template <size_t kQueries, uint32_t kStrips = kBlockStrips>
HWY_NOINLINE void multiply_strips(const Strips& live, const Strips& next, uint32_t dims,
                                  const Codes* queries, BlockProducts* products) {
  if constexpr (kStrips > 1) {
    if (live.count < kStrips)
      return multiply_strips<kQueries, kStrips - 1>(live, next, dims, queries, products);
  }
  multiply_rows<kQueries, kStrips * kStripRows>(
      live.block, dims, queries, products,
      [&live](size_t i) {
        return kStrips == kBlockStrips ? i : live.first_rows[i / kStripRows] + i % kStripRows;
      },
      [next](size_t step, size_t first, size_t /*rows*/) AKIN_INLINE_LAMBDA {
        if (first == 0) next.prefetch(step);
      });
}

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
