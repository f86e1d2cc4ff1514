#include "kernels/cpu/scan.h"

#include <bit>

#include "kernels/cpu/dispatch.h"
#include "kernels/reference/scan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// How many queries share one pass over a block.
constexpr size_t kQueryTile = 4;

using BlockProducts = int32_t[kBlockRows];

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

template <size_t kQueries>
void multiply(const std::byte* block, uint32_t dims, const QueryTerms* /*terms*/,
              const int8_t* codes, BlockProducts* products) {
  for (size_t query = 0; query < kQueries; ++query) {
    for (uint32_t row = 0; row < kBlockRows; ++row) {
      products[query][row] =
          reference::code_product(block, row, codes + query * padded_dims(dims), dims);
    }
  }
}

#else

using Ints = hn::ScalableTag<int32_t>;
using Vector = hn::Vec<Ints>;

// Highway 1.0 has no int8 dot product. Each lane of dot4 adds the products of its four bytes, after
// kRowBias is added to those of `rows`. No code is -128, so pairs of products fit 16 bits.
#if HWY_TARGET <= HWY_AVX3_DL
constexpr size_t kAccumulators = 16;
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

/// The products of a block's rows with kQueries queries, in strips that fit the registers.
template <size_t kQueries>
HWY_INLINE void multiply(const std::byte* block, uint32_t dims, const QueryTerms* terms,
                         const int8_t* codes, BlockProducts* products) {
  constexpr Ints kInts;
  constexpr size_t kLanes = hn::MaxLanes(kInts);
  constexpr size_t kStrip = std::min(kBlockRows / kLanes, std::bit_floor(kAccumulators / kQueries));
  const size_t query_bytes = padded_dims(dims);

  for (uint32_t first = 0; first < kBlockRows; first += kStrip * kLanes) {
    Vector sums[kQueries][kStrip];
    for (size_t query = 0; query < kQueries; ++query) {
      for (Vector& sum : sums[query]) sum = hn::Set(kInts, -kRowBias * terms[query].code_sum);
    }
    const std::byte* step = block + code_offset(first, 0);
    for (size_t dim = 0; dim < query_bytes; dim += kStepDims, step += kStepBytes) {
      for (size_t line = 0; line < kStrip * sizeof(Vector); line += kCacheLine) {
        __builtin_prefetch(step + kPrefetchBytes + line);
      }
#pragma GCC unroll 4
      for (size_t query = 0; query < kQueries; ++query) {
        int32_t four = 0;
        memcpy(&four, codes + query * query_bytes + dim, sizeof four);
#pragma GCC unroll 16
        for (size_t i = 0; i < kStrip; ++i) {
          const Vector rows = hn::LoadU(kInts, reinterpret_cast<const int32_t*>(step) + i * kLanes);
          sums[query][i] = dot4(sums[query][i], rows, hn::Set(kInts, four));
        }
      }
    }
    for (size_t query = 0; query < kQueries; ++query) {
      for (size_t i = 0; i < kStrip; ++i) {
        hn::StoreU(sums[query][i], kInts, products[query] + first + i * kLanes);
      }
    }
  }
}

#endif

/// The compiler vectorises this loop, which lets all back ends share the one formula.
template <Metric kMetric>
HWY_INLINE void bound_rows(const QueryTerms terms, const BlockHeader& header,
                           const int32_t* HWY_RESTRICT products, float* HWY_RESTRICT bounds) {
  for (uint32_t row = 0; row < kBlockRows; ++row) {
    bounds[row] = bound<kMetric>(terms, header.get(row), products[row]);
  }
}

void select(const QueryTerms& terms, const ScanPart& block, const int32_t* products, float limit,
            Selector<Key>& selector) {
  const auto& header = *reinterpret_cast<const BlockHeader*>(block.blocks);
  HWY_ALIGN float bounds[kBlockRows];
  switch (terms.metric) {
    case Metric::kL2:
      bound_rows<Metric::kL2>(terms, header, products, bounds);
      break;
    case Metric::kDot:
      bound_rows<Metric::kDot>(terms, header, products, bounds);
      break;
    default:
      bound_rows<Metric::kCosine>(terms, header, products, bounds);
  }

  const hn::ScalableTag<float> floats;
  if (const auto& cutoff = selector.cutoff()) limit = key_bound(*cutoff);
  for (uint32_t first = 0; first < block.rows; first += hn::Lanes(floats)) {
    const auto near = hn::Le(hn::Load(floats, bounds + first), hn::Set(floats, limit));
    if (HWY_LIKELY(hn::AllFalse(floats, near))) continue;
    uint64_t lanes = 0;
    hn::StoreMaskBits(floats, near, reinterpret_cast<uint8_t*>(&lanes));
    for (; lanes != 0; lanes &= lanes - 1) {
      const uint32_t row = first + std::countr_zero(lanes);
      if (row >= block.rows) break;
      selector.offer(make_key(ordered_bits(bounds[row]), block.first_block * kBlockRows + row));
    }
  }
}

/// Scores one block for the queries from `first` on: in tiles of kQueries, then in smaller ones.
template <size_t kQueries>
void scan_block(const ScanJob& job, const ScanPart& block, size_t first,
                std::span<Selector<Key>> selectors) {
  for (; first + kQueries <= selectors.size(); first += kQueries) {
    const size_t framed = block.frame * selectors.size() + first;
    HWY_ALIGN BlockProducts products[kQueries];
    multiply<kQueries>(block.blocks, job.dims, &job.terms[framed],
                       &job.codes[framed * padded_dims(job.dims)], products);
    for (size_t i = 0; i < kQueries; ++i) {
      select(job.terms[framed + i], block, products[i], job.selections[first + i].limit,
             selectors[first + i]);
    }
  }
  if constexpr (kQueries > 1) scan_block<kQueries - 1>(job, block, first, selectors);
}

void ScanBlocks(const ScanJob& job, const ScanPart& part, std::span<Selector<Key>> selectors) {
  for (uint32_t i = 0; i < blocks_for(part.rows); ++i) {
    const ScanPart block{part.blocks + i * block_bytes(job.dims),
                         std::min(kBlockRows, part.rows - i * kBlockRows), part.first_block + i,
                         part.frame};
    scan_block<kQueryTile>(job, block, 0, selectors);
  }
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

void scan_part(const ScanJob& job, const ScanPart& part, std::span<Selector<Key>> selectors) {
  AKIN_DISPATCH(ScanBlocks)(job, part, selectors);
}

}  // namespace akin::kernels::cpu
#endif
