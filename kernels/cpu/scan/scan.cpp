#include "kernels/cpu/scan/scan.h"

#include <bit>

#include "kernels/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/scan/scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {

/// The compiler vectorises the first loop, which lets all back ends share the one formula.
template <Metric kMetric>
HWY_INLINE void select(const QueryTerms& terms, const ScanPart& block,
                       const int32_t* HWY_RESTRICT products, bool one_will_do, Tally& tally) {
  const auto& header = *reinterpret_cast<const BlockHeader*>(block.blocks);
  const float limit = tally.limit->load(std::memory_order_relaxed);
  HWY_ALIGN float excesses[kBlockRows];
  for (uint32_t row = 0; row < kBlockRows; ++row) {
    const float over = excess<kMetric>(terms, header.get(row), products[row], limit);
    excesses[row] = over > 0 ? over : 0;
  }
  RowMask near = at_most(excesses, 0.0F);
  if (HWY_LIKELY(near == 0)) return;
  for (near &= real_rows(block.rows, 0); near != 0; near &= near - 1) {
    const uint32_t row = std::countr_zero(near);
    const float lowest = bound<kMetric>(terms, header.get(row), products[row]);
    if (lowest > limit) continue;
    tally.best.offer(make_key(ordered_bits(lowest), block.first_block * kBlockRows + row));
    if (one_will_do) break;
  }
  // If two threads race, either limit holds.
  if (const auto& cutoff = tally.best.cutoff(); cutoff && key_bound(*cutoff) < limit) {
    tally.limit->store(key_bound(*cutoff), std::memory_order_relaxed);
  }
}

/// Scores one block for the query list from `first` on: in tiles of kQueries, then in smaller ones.
/// With few tiles, the first waits for memory. With many, each fetches a share of the next block.
template <size_t kQueries>
void scan_block(const ScanJob& job, const ScanPart& block, std::span<const uint32_t> query_list,
                size_t first, std::span<Tally> tallies) {
  const size_t bytes = block_bytes(job.dims);
  const size_t share = query_list.size() < 8 * kQueryTile ? 0 : bytes / query_list.size() + 1;
  const size_t framed = block.frame * tallies.size();
  for (; first + kQueries <= query_list.size(); first += kQueries) {
    Codes codes[kQueries];
    for (size_t i = 0; i < kQueries; ++i) {
      const size_t query = framed + query_list[first + i];
      codes[i] = {&job.codes[query * padded_dims(job.dims)], job.terms[query].code_sum};
    }
    HWY_ALIGN BlockProducts products[kQueries];
    (first == 0 ? multiply<kQueries, true> : multiply<kQueries, false>)(block.blocks, job.dims,
                                                                        codes, products);
    for (size_t i = 0; i < kQueries; ++i) {
      for (size_t at = 0; at < share; at += 64)
        __builtin_prefetch(block.blocks + bytes + (first + i) * share + at, 0, 2);
      const QueryTerms& terms = job.terms[framed + query_list[first + i]];
      Tally& tally = tallies[query_list[first + i]];
      if (terms.metric == Metric::kL2) {
        select<Metric::kL2>(terms, block, products[i], job.one_row_for_each_block, tally);
      } else if (terms.metric == Metric::kDot) {
        select<Metric::kDot>(terms, block, products[i], job.one_row_for_each_block, tally);
      } else {
        select<Metric::kCosine>(terms, block, products[i], job.one_row_for_each_block, tally);
      }
    }
  }
  if constexpr (kQueries > 1) scan_block<kQueries - 1>(job, block, query_list, first, tallies);
}

void ScanBlocks(const ScanJob& job, const ScanPart& part, std::span<const uint32_t> query_list,
                std::span<Tally> tallies) {
  for (size_t at = 0; at < sizeof(BlockHeader); at += 64) __builtin_prefetch(part.blocks + at);
  for (uint32_t i = 0; i < blocks_for(part.rows); ++i) {
    const ScanPart block{part.blocks + i * block_bytes(job.dims),
                         std::min(kBlockRows, part.rows - i * kBlockRows), part.first_block + i,
                         part.frame};
    scan_block<kQueryTile>(job, block, query_list, 0, tallies);
  }
}

template <Metric kMetric>
HWY_INLINE void bound_block(const QueryTerms terms, const BlockHeader& header,
                            const int32_t* HWY_RESTRICT products, float* HWY_RESTRICT bounds) {
  for (uint32_t row = 0; row < kBlockRows; ++row)
    bounds[row] = bound<kMetric>(terms, header.get(row), products[row]);
}

void BoundRows(uint32_t dims, const Panel& rows, const QueryTerms& terms, const int8_t* codes,
               float* bounds) {
  const Codes query{codes, terms.code_sum};
  for (uint32_t i = 0; i < blocks_for(rows.rows); ++i, bounds += kBlockRows) {
    const std::byte* block = rows.blocks + i * block_bytes(dims);
    const auto& header = *reinterpret_cast<const BlockHeader*>(block);
    HWY_ALIGN BlockProducts products;
    multiply<1, true>(block, dims, &query, &products);
    if (terms.metric == Metric::kL2) {
      bound_block<Metric::kL2>(terms, header, products, bounds);
    } else if (terms.metric == Metric::kDot) {
      bound_block<Metric::kDot>(terms, header, products, bounds);
    } else {
      bound_block<Metric::kCosine>(terms, header, products, bounds);
    }
  }
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

void scan_part(const ScanJob& job, const ScanPart& part, std::span<const uint32_t> query_list,
               std::span<Tally> tallies) {
  AKIN_DISPATCH(ScanBlocks)(job, part, query_list, tallies);
}

void bound_rows(uint32_t dims, const Panel& rows, const QueryTerms& terms, const int8_t* codes,
                float* bounds) {
  AKIN_DISPATCH(BoundRows)(dims, rows, terms, codes, bounds);
}

}  // namespace akin::kernels::cpu
#endif
