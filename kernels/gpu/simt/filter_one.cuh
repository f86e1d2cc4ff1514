// The filter for one query, which is bound by memory. A team takes a block. It reads the high plane
// of all its rows, and the low plane only of those that the high one cannot rule out.
#pragma once

#include "kernels/gpu/simt/filter.cuh"

namespace akin::kernels::gpu {

/// A quad's rows are kTeamQuads apart. Each is a load in flight for each of its threads.
inline constexpr unsigned kQuadRows = kBlockRows / kTeamQuads;
/// Each of its threads judges so many of them.
inline constexpr unsigned kJudgedRows = kQuadRows / kQuadThreads;
static_assert(kGroupBlocks * kTeamThreads == kFilterThreads);

/// The steps of a query's chunk that meet this thread's load.
class QueryChunk {
 public:
  __device__ QueryChunk(const int* codes, uint32_t chunk, uint32_t queries) {
#pragma unroll
    for (unsigned i = 0; i < 2 * kChunkWords; ++i) {
      steps_[i / 2][i % 2] =
          __ldg(codes + query_word(0, chunk * kChunkSteps + step_of(i / 2, i % 2), queries));
    }
  }

  /// High nibbles are signed, and count 16 times.
  __device__ int add_high(const uint4& words, int sum) const {
#pragma unroll
    for (unsigned i = 0; i < kChunkWords; ++i) {
      sum = dot4(static_cast<int>(word_of(words, i) & kUpperNibbles), steps_[i][0], sum);
      sum = dot4(static_cast<int>(word_of(words, i) << 4 & kUpperNibbles), steps_[i][1], sum);
    }
    return sum;
  }

  __device__ int add_low(const uint4& words, int sum) const {
#pragma unroll
    for (unsigned i = 0; i < kChunkWords; ++i) {
      sum = dot4(static_cast<int>(word_of(words, i) >> 4 & kLowerNibbles), steps_[i][0], sum);
      sum = dot4(static_cast<int>(word_of(words, i) & kLowerNibbles), steps_[i][1], sum);
    }
    return sum;
  }

  /// The most that add_low can add: all four bits set wherever the query is positive.
  __device__ int add_greatest_low(int sum) const {
#pragma unroll
    for (unsigned i = 0; i < 2 * kChunkWords; ++i) {
      const int step = steps_[i / 2][i % 2];
      const unsigned positives = ~static_cast<unsigned>(step) >> 7 & 0x01010101U;
      sum = dot4(static_cast<int>(positives * 15), step, sum);
    }
    return sum;
  }

 private:
  int steps_[kChunkWords][2];
};

__device__ inline int quad_sum(int value) {
  return static_cast<int>(over_quad(value, [](unsigned a, unsigned b) { return a + b; }));
}

/// The i-th row of this thread's quad.
__device__ inline unsigned quad_row(unsigned i) {
  return team_quad() + i * kTeamQuads;
}

/// Which of its quad's rows a thread's i-th to judge is.
__device__ inline unsigned judged(unsigned i) {
  return quad_lane() + i * kQuadThreads;
}

/// Gives the judged rows' products without the low plane, and returns the most that it can add.
__device__ inline int multiply_high(const FilterArguments& job, const LiveBlock& block,
                                    const int* query, int (&products)[kJudgedRows]) {
  const SplitBlock codes(block.bytes, job.dims);
  uint4 words[kQuadRows] = {};
  int sums[kQuadRows] = {};
  int greatest_low = 0;
#pragma unroll 1
  for (uint32_t chunk = 0; chunk < codes.whole_chunks(); ++chunk) {
#pragma unroll
    for (unsigned i = 0; i < kQuadRows; ++i) {
      if (block.has(quad_row(i))) words[i] = __ldg(codes.high(chunk, quad_row(i)) + quad_lane());
    }
    const QueryChunk steps(query, chunk, job.queries);
    greatest_low = steps.add_greatest_low(greatest_low);
#pragma unroll
    for (unsigned i = 0; i < kQuadRows; ++i) sums[i] = steps.add_high(words[i], sums[i]);
  }
#pragma unroll
  for (int& sum : sums) sum = quad_sum(sum);
#pragma unroll
  for (unsigned i = 0; i < kJudgedRows; ++i) products[i] = pick(sums, judged(i));

  constexpr unsigned kTailLoads = 8;
  for (uint32_t first = codes.whole_chunks() * kChunkSteps; first < codes.steps();
       first += kTailLoads) {
#pragma unroll
    for (unsigned step = 0; step < kTailLoads; ++step) {
      const int code = __ldg(query + query_word(0, first + step, job.queries));
#pragma unroll
      for (unsigned i = 0; i < kJudgedRows; ++i) {
        const unsigned word = codes.plain(first + step, quad_row(judged(i)));
        products[i] = dot4(static_cast<int>(word), code, products[i]);
      }
    }
  }
  return quad_sum(greatest_low);
}

/// This thread's share of what a row's low plane adds to its product.
__device__ inline int multiply_low(const FilterArguments& job, const LiveBlock& block,
                                   const int* query, unsigned row) {
  constexpr unsigned kLoads = 6;  // a row of 768 dimensions in one trip to memory
  const SplitBlock codes(block.bytes, job.dims);
  int sum = 0;
  for (uint32_t first = 0; first < codes.whole_chunks(); first += kLoads) {
    uint4 words[kLoads] = {};
#pragma unroll
    for (unsigned i = 0; i < kLoads; ++i) {
      if (first + i < codes.whole_chunks())
        words[i] = __ldg(codes.low(first + i, row) + quad_lane());
    }
#pragma unroll
    for (unsigned i = 0; i < kLoads; ++i) {
      if (first + i < codes.whole_chunks())
        sum = QueryChunk(query, first + i, job.queries).add_low(words[i], sum);
    }
  }
  return sum;
}

/// With six groups to a multiprocessor, the compiler has the registers to keep all loads in flight.
static __global__ void __launch_bounds__(kFilterThreads, 6) filter_one(const FilterArguments job) {
  const uint32_t position = job.first + blockIdx.y * kGroupBlocks + threadIdx.x / kTeamThreads;
  const LiveBlock block = find_block(job, position, blockIdx.x);
  const int* query = codes_of(job, block.frame) + query_word(blockIdx.x, 0, job.queries);
  RowTerms rows[kJudgedRows];
#pragma unroll
  for (unsigned i = 0; i < kJudgedRows; ++i) rows[i] = block.terms(quad_row(judged(i)));
  int products[kJudgedRows];
  const int greatest_low = multiply_high(job, block, query, products);

  // A greater product never gives a greater excess, so no row that is wanted drops out here.
  const Judge judge = judge_of(job, block.frame, blockIdx.x);
  unsigned near = 0;
#pragma unroll
  for (unsigned i = 0; i < kJudgedRows; ++i) {
    const float over =
        excess(job.metric, judge.terms, rows[i], products[i] + greatest_low, judge.limit);
    near |= over > 0 || !block.has(quad_row(judged(i))) ? 0 : 1U << judged(i);
  }
  for (unsigned rest = over_quad(near, [](unsigned a, unsigned b) { return a | b; });
       lanes_where(rest != 0) != 0; rest &= rest - 1) {
    const unsigned next = lowest_bit(rest);
    const int low = quad_sum(rest == 0 ? 0 : multiply_low(job, block, query, quad_row(next)));
#pragma unroll
    for (unsigned i = 0; i < kJudgedRows; ++i) products[i] += judged(i) == next ? low : 0;
  }
#pragma unroll
  for (unsigned i = 0; i < kJudgedRows; ++i) {
    if ((near >> judged(i)) % 2 != 0)
      offer(job, judge, rows[i], block.number * kBlockRows + quad_row(judged(i)), products[i]);
  }
}

}  // namespace akin::kernels::gpu
