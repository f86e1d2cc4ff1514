#include "kernels/cpu/scan.h"

#include <bit>

#include "kernels/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {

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

  if (const auto& cutoff = selector.cutoff()) limit = key_bound(*cutoff);
  for (RowMask near = at_most(bounds, limit) & real_rows(block.rows, 0); near != 0;
       near &= near - 1) {
    const uint32_t row = std::countr_zero(near);
    selector.offer(make_key(ordered_bits(bounds[row]), block.first_block * kBlockRows + row));
  }
}

/// Scores one block for the queries from `first` on: in tiles of kQueries, then in smaller ones.
template <size_t kQueries>
void scan_block(const ScanJob& job, const ScanPart& block, size_t first,
                std::span<Selector<Key>> selectors) {
  for (; first + kQueries <= selectors.size(); first += kQueries) {
    const size_t framed = block.frame * selectors.size() + first;
    HWY_ALIGN BlockProducts products[kQueries];
    Codes codes[kQueries];
    for (size_t i = 0; i < kQueries; ++i) {
      codes[i] = {&job.codes[(framed + i) * padded_dims(job.dims)], job.terms[framed + i].code_sum};
    }
    (first == 0 ? multiply<kQueries, true> : multiply<kQueries, false>)(block.blocks, job.dims,
                                                                        codes, products);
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
