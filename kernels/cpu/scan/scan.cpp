#include "kernels/cpu/scan/scan.h"

#include <bit>

#include "kernels/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/scan/scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/scan/nibbles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {

/// A block that has live rows and queries that need them.
struct LiveBlock {
  Strips strips;  ///< none, past the end of the scan
  RowMask rows = 0;
  uint32_t number = 0;  ///< in the job
  uint32_t frame = 0;
  QueryList queries;
};

/// Walks a range of a job's blocks, and passes over those with nothing to do.
class LiveBlocks {
 public:
  LiveBlocks(const ScanJob& job, uint32_t first, uint32_t last)
      : job_(job),
        part_(std::ranges::upper_bound(job.parts, first, {}, &ScanPart::first_block) -
              job.parts.begin() - 1),
        number_(first),
        last_(last) {}

  LiveBlock next() {
    while (number_ < last_) {
      if (part_ + 1 < job_.parts.size() && number_ == job_.parts[part_ + 1].first_block) ++part_;
      const ScanPart& part = job_.parts[part_];
      const uint32_t i = number_++ - part.first_block;
      const RowMask rows = job_.live_rows(part, i);
      const QueryList queries(job_, part_);
      if (rows == 0 || queries.size() == 0) continue;
      return {Strips(part.blocks + i * job_.bytes_of_block(), rows), rows, part.first_block + i,
              part.frame, queries};
    }
    return {};
  }

 private:
  const ScanJob& job_;
  size_t part_;
  uint32_t number_;
  uint32_t last_;
};

/// Of kRows rows from `first` on, those whose bound may be within the limit. The compiler
/// vectorises the loop, which lets all back ends share the one formula.
template <Metric kMetric, uint32_t kRows, class TermsOf>
HWY_INLINE RowMask near_rows(const QueryTerms& terms, TermsOf terms_of, size_t first,
                             const int32_t* HWY_RESTRICT products, float limit) {
  HWY_ALIGN float excesses[kRows];
#pragma GCC unroll 4
  for (size_t i = 0; i < kRows; ++i) {
    const float over = excess(kMetric, terms, terms_of(first + i), products[first + i], limit);
    excesses[i] = over > 0 ? over : 0;
  }
  return at_most<kRows>(excesses, 0.0F) << first;
}

template <Metric kMetric, bool kEstimates>
HWY_INLINE void select(const QueryTerms& terms, const LiveBlock& block,
                       const int32_t* HWY_RESTRICT products, const ScanJob& job, Tally& tally) {
  const Strips& strips = block.strips;
  const auto& header = *reinterpret_cast<const BlockHeader*>(strips.block);
  const auto terms_of = [&header,
                         error_share = job.error_share](size_t row) HWY_ATTR AKIN_INLINE_LAMBDA {
    return kEstimates ? with_error_share(kMetric, header.get(row), error_share) : header.get(row);
  };
  const float limit = tally.limit->load(std::memory_order_relaxed);
  RowMask near = 0;
  if (strips.whole()) {
    near = near_rows<kMetric, kBlockRows>(terms, terms_of, 0, products, limit);
  } else {
    for (uint32_t i = 0; i < strips.count; ++i)
      near |=
          near_rows<kMetric, kStripRows>(terms, terms_of, strips.first_rows[i], products, limit);
  }
  near &= block.rows;
  if (HWY_LIKELY(near == 0)) return;
  while (near != 0) {
    const uint32_t row = std::countr_zero(near);
    near &= near - 1;
    const float lowest = bound(kMetric, terms, terms_of(row), products[row]);
    if (lowest > limit) continue;
    // Where only the rows matter, equal bounds leave them in their order, which is cheap to sort.
    const float rank = job.one_row_for_each_strip ? -INFINITY : lowest;
    tally.best.offer(make_key(ordered_bits(rank), block.number * kBlockRows + row));
    if (job.one_row_for_each_strip) near &= ~RowMask{0} << (row | (kStripRows - 1)) << 1;
  }
  // If two threads race, either limit holds.
  if (const auto& cutoff = tally.best.cutoff(); cutoff && key_bound(*cutoff) < limit) {
    tally.limit->store(key_bound(*cutoff), std::memory_order_relaxed);
  }
}

/// Whether two blocks are one run of memory with nothing to skip.
HWY_INLINE bool is_dense(const Strips& strips, const Strips& next, uint32_t dims) {
  return strips.whole() && next.whole() && next.block == strips.block + block_bytes(dims);
}

/// The first pass over a block, which also requests what the scan reads next.
template <size_t kQueries>
HWY_INLINE void multiply_and_fetch(const Strips& strips, const Strips& next, uint32_t dims,
                                   const Codes* queries, BlockProducts* products) {
  if (is_dense(strips, next, dims))
    return multiply<kQueries, true>(strips.block, dims, queries, products);
  next.prefetch_header();
  multiply_strips<kQueries>(strips, next, dims, queries, products);
}

/// Scores one block for its queries from `first` on: in tiles of kQueries, then in smaller ones.
/// With few tiles, the first waits for memory. With many, each fetches a share of the next block.
template <size_t kQueries>
void scan_block(const ScanJob& job, const LiveBlock& block, const Strips& next, size_t first,
                std::span<Tally> tallies) {
  const QueryList& queries = block.queries;
  const bool shared =
      !job.nibbles && queries.size() >= 8 * kQueryTile && is_dense(block.strips, next, job.dims);
  const size_t share = shared ? block_bytes(job.dims) / queries.size() + 1 : 0;
  const size_t framed = block.frame * tallies.size();
  for (; first + kQueries <= queries.size(); first += kQueries) {
    Codes codes[kQueries];
    for (size_t i = 0; i < kQueries; ++i) {
      const size_t query = framed + queries[first + i];
      codes[i] = {&job.codes[query * padded_dims(job.dims)], job.terms[query].code_sum};
    }
    HWY_ALIGN BlockProducts products[kQueries];
    if (job.nibbles) {
      if (first == 0) next.prefetch_header();
      multiply_nibbles<kQueries>(block.strips, first == 0 ? next : Strips(), job.dims, codes,
                                 products);
    } else if (first == 0) {
      multiply_and_fetch<kQueries>(block.strips, next, job.dims, codes, products);
    } else if (block.strips.whole()) {
      multiply<kQueries, false>(block.strips.block, job.dims, codes, products);
    } else {
      multiply_strips<kQueries>(block.strips, {}, job.dims, codes, products);
    }
    for (size_t i = 0; i < kQueries; ++i) {
      for (size_t at = 0; at < share; at += kCacheLine)
        __builtin_prefetch(next.block + (first + i) * share + at, 0, 2);
      const QueryTerms& terms = job.terms[framed + queries[first + i]];
      Tally& tally = tallies[queries[first + i]];
      with_metric(terms.metric, [&](auto metric) {
        if (job.error_share < 1)
          return select<metric(), true>(terms, block, products[i], job, tally);
        select<metric(), false>(terms, block, products[i], job, tally);
      });
    }
  }
  if constexpr (kQueries > 1) scan_block<kQueries - 1>(job, block, next, first, tallies);
}

void ScanBlocks(const ScanJob& job, uint32_t first, uint32_t last, std::span<Tally> tallies) {
  LiveBlocks blocks(job, first, last);
  LiveBlock block = blocks.next();
  block.strips.prefetch_header();
  while (block.rows != 0) {
    const LiveBlock next = blocks.next();
    scan_block<kQueryTile>(job, block, next.strips, 0, tallies);
    block = next;
  }
}

template <Metric kMetric>
HWY_INLINE void bound_block(const QueryTerms terms, const Strips& strips,
                            const int32_t* HWY_RESTRICT products, float* HWY_RESTRICT bounds) {
  const auto& header = *reinterpret_cast<const BlockHeader*>(strips.block);
  for (size_t row = 0; row < size_t{strips.count} * kStripRows; ++row)
    bounds[row] = bound(kMetric, terms, header.get(row), products[row]);
}

void BoundRows(uint32_t dims, const Panel& rows, const QueryTerms& terms, const int8_t* codes,
               float* bounds) {
  const Codes query{codes, terms.code_sum};
  const uint32_t blocks = blocks_for(rows.rows);
  const auto strips_of = [&](uint32_t i) {
    return i < blocks ? Strips(rows.blocks + i * block_bytes(dims), real_rows(rows.rows, i))
                      : Strips();
  };
  for (uint32_t i = 0; i < blocks; ++i, bounds += kBlockRows) {
    const Strips strips = strips_of(i);
    HWY_ALIGN BlockProducts products;
    multiply_and_fetch<1>(strips, strips_of(i + 1), dims, &query, &products);
    with_metric(terms.metric,
                [&](auto metric) { bound_block<metric()>(terms, strips, products, bounds); });
  }
}

void BoundRecords(uint32_t dims, std::span<const std::byte* const> records, const QueryTerms& terms,
                  const int8_t* codes, float* bounds) {
  const Codes query{codes, terms.code_sum};
  for (const std::byte* record : records) {
    const int32_t product =
        multiply_row(reinterpret_cast<const int8_t*>(record + sizeof(RowTerms)), dims, query);
    *bounds++ = bound(terms, *reinterpret_cast<const RowTerms*>(record), product);
  }
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

void scan_blocks(const ScanJob& job, uint32_t first, uint32_t last, std::span<Tally> tallies) {
  AKIN_DISPATCH(ScanBlocks)(job, first, last, tallies);
}

void bound_records(uint32_t dims, std::span<const std::byte* const> records,
                   const QueryTerms& terms, const int8_t* codes, float* bounds) {
  AKIN_DISPATCH(BoundRecords)(dims, records, terms, codes, bounds);
}

void bound_rows(uint32_t dims, const Panel& rows, const QueryTerms& terms, const int8_t* codes,
                float* bounds) {
  AKIN_DISPATCH(BoundRows)(dims, rows, terms, codes, bounds);
}

}  // namespace akin::kernels::cpu
#endif
