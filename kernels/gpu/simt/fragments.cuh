// A strip of a block and a tile of queries, as tensor cores spread them over a team: the rows'
// codes, their products, and which of those may be wanted.
#pragma once

#include "kernels/gpu/simt/filter.cuh"

namespace akin::kernels::gpu {

// Tensor cores deal out the products of a strip with eight queries as four to each thread: two
// neighbouring queries with one row, and the same with the row kTeamQuads further on.
inline constexpr unsigned kFragmentQueries = 8;
inline constexpr unsigned kFragmentSums = 4;
/// A thread's products with kManyQueries queries. One word has a bit for each.
inline constexpr unsigned kManySums = kManyQueries / kFragmentQueries * kFragmentSums;
static_assert(kManySums == 32 && kBlockStrips * kTeamThreads == kFilterThreads);

/// The block's row of a thread's i-th product.
__device__ inline unsigned sum_row(unsigned i) {
  return threadIdx.x % kFilterThreads / kTeamThreads * kernels::kStripRows + team_quad() +
         i / 2 % 2 * kTeamQuads;
}

/// Its query, in the tile.
__device__ inline unsigned sum_query(unsigned i) {
  return i / kFragmentSums * kFragmentQueries + quad_lane() * 2 + i % 2;
}

/// A thread's operands for the instructions of a chunk.
struct RowFragments {
  int words[kChunkWords][4];
};

/// The same as they come from memory. Nothing waits for the loads until they are unpacked.
class RowLoads {
 public:
  __device__ void start(const SplitBlock& codes, uint32_t chunk) {
    const bool is_split = chunk < codes.whole_chunks();
    nibbles_ = is_split ? kLowerNibbles : 0;
    if (!is_split) return start_tail(codes, chunk);
#pragma unroll
    for (unsigned half = 0; half < 2; ++half) {
      first_[half] = __ldg(codes.high(chunk, sum_row(2 * half)) + quad_lane());
      second_[half] = __ldg(codes.low(chunk, sum_row(2 * half)) + quad_lane());
    }
  }

  __device__ RowFragments unpack() const {
    RowFragments rows;
#pragma unroll
    for (unsigned i = 0; i < 2 * kChunkWords; ++i) {
      unsigned first = word_of(first_[i % 2], i / 2);
      unsigned second = word_of(second_[i % 2], i / 2);
      transpose_nibbles(first, second, nibbles_);
      rows.words[i / 2][i % 2] = static_cast<int>(first);
      rows.words[i / 2][2 + i % 2] = static_cast<int>(second);
    }
    return rows;
  }

 private:
  __device__ void start_tail(const SplitBlock& codes, uint32_t chunk) {
#pragma unroll
    for (unsigned half = 0; half < 2; ++half) {
      const unsigned row = sum_row(2 * half);
      const auto tail = [&](unsigned is_lower) {
        const auto word = [&](unsigned i) {
          return codes.plain(chunk * kChunkSteps + step_of(i, is_lower), row);
        };
        return uint4{word(0), word(1), word(2), word(3)};
      };
      first_[half] = tail(0);
      second_[half] = tail(1);
    }
  }

  uint4 first_[2];
  uint4 second_[2];
  unsigned nibbles_;  // to transpose
};

/// Adds a chunk's products with the first `count` queries of a tile, or a few more. A query's step
/// is code_at(query, step). The whole wave must call it.
template <class CodeAt>
__device__ void multiply_chunk(const RowFragments& rows, unsigned count, CodeAt code_at,
                               int* sums) {
#ifdef AKIN_TENSOR_CORES
#pragma unroll
  for (unsigned i = 0; i < kManySums; i += kFragmentSums) {
    const unsigned first = i / kFragmentSums * kFragmentQueries;
    if (first >= count) break;
#pragma unroll
    for (unsigned word = 0; word < kChunkWords; ++word) {
      mma_16x8x32(rows.words[word], code_at(first + team_quad(), step_of(word, 0)),
                  code_at(first + team_quad(), step_of(word, 1)), sums[i], sums[i + 1], sums[i + 2],
                  sums[i + 3]);
    }
  }
#else
  // A quad's threads hold different steps of the same rows, and pass them round.
#pragma unroll 1
  for (unsigned lane = 0; lane < kQuadThreads; ++lane) {
#pragma unroll
    for (unsigned j = 0; j < 2 * kChunkWords; ++j) {
      const unsigned from = wave_lane() - quad_lane() + lane;
      const int* own = &rows.words[j / 2][j % 2 * 2];
      const int both[] = {shuffle(own[0], from), shuffle(own[1], from)};
#pragma unroll
      for (unsigned i = 0; i < kManySums; ++i) {
        if (i / kFragmentSums * kFragmentQueries >= count) break;
        sums[i] = dot4(both[i / 2 % 2], code_at(sum_query(i), j * kQuadThreads + lane), sums[i]);
      }
    }
  }
#endif
}

/// A thread's two rows of a block.
class RowPair {
 public:
  __device__ explicit RowPair(const LiveBlock& block)
      : terms_{block.terms(sum_row(0)), block.terms(sum_row(2))},
        live_((block.has(sum_row(0)) ? 0x33333333U : 0) |
              (block.has(sum_row(2)) ? 0xCCCCCCCCU : 0)) {}

  /// A bit for each of kManySums products that may be wanted, of the first `count` queries.
  __device__ unsigned near(Metric metric, const int* sums, const Judge* judges,
                           unsigned count) const {
    return with_metric(
        metric, [&](auto known) { return near_by(decltype(known)::value, sums, judges, count); });
  }

 private:
  __device__ __forceinline__ unsigned near_by(Metric metric, const int* sums, const Judge* judges,
                                              unsigned count) const {
    unsigned bits = 0;
#pragma unroll
    for (unsigned i = 0; i < kManySums; ++i) {
      if (i / kFragmentSums * kFragmentQueries >= count) break;
      const Judge& judge = judges[sum_query(i)];
      if (!(excess(metric, judge.terms, terms_[i / 2 % 2], sums[i], judge.limit) > 0))
        bits |= 1U << i;
    }
    return bits & live_;
  }

  RowTerms terms_[2];
  unsigned live_;  ///< a bit for each product
};

}  // namespace akin::kernels::gpu
