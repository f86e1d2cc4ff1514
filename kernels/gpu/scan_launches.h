// The arguments of the vector scan's kernels. A filter appends the keys that are under a query's
// threshold, and a trim keeps the best of them and lowers the threshold. The bounds of other rows
// never leave the chip. Every pointer is to the GPU's memory.
#pragma once

#include "kernels/device.h"

namespace akin::kernels::gpu {

/// The kernels take the dimensions in chunks of so many steps: four instructions of a tensor core.
inline constexpr uint32_t kChunkSteps = 32;
/// The steps in one 16-byte load.
inline constexpr uint32_t kUnitSteps = 4;

/// The steps of a query on the device, where zeros fill its last chunk.
AKIN_FORMULA uint32_t query_steps(uint32_t steps) {
  return (steps + kChunkSteps - 1) / kChunkSteps * kChunkSteps;
}

/// Where a query's step lies among the words of a frame's queries. They are interleaved a unit at a
/// time, so that a warp loads a tensor core's operand from one cache line.
AKIN_FORMULA uint32_t query_word(uint32_t query, uint32_t step, uint32_t queries) {
  return (step / kUnitSteps * queries + query) * kUnitSteps + step % kUnitSteps;
}

struct QueryState {
  Key threshold;
  float limit;  ///< no greater bound is wanted
  uint32_t count;
  uint32_t found;       ///< keys appended, of which those past the capacity were lost
  uint32_t overflowed;  ///< a flag: some were
};

/// A block that a job names, since it has masks or query lists. The others cost nothing.
struct ListedBlock {
  RowMask rows;     ///< those that exist and pass the mask
  uint32_t number;  ///< in the job
};

/// In each grid, x divides the queries, so that those which need a block meet it in the cache.
///   kFilterOne   x is the query, and y counts kGroupBlocks positions.
///   kFilterMany  x counts kManyQueries, and y is the position.
///   kFilterWide  x counts tiles of kWideQueries, or for kFilterHalfWide of half as many. The rows
///                of the grid take the positions in turn.
struct FilterArguments {
  const ScanPart* parts;
  const ListedBlock* listed;    ///< the blocks to scan, or null for all rows of all blocks
  const uint32_t* list_starts;  ///< kFilterOne: if not null, where each query's own list starts
  const QueryTerms* terms;      ///< [frame][query]
  const int* codes;             ///< [frame][query_word]
  QueryState* states;
  Key* keys;  ///< [query][capacity]
  uint32_t capacity;
  uint32_t part_count;
  Metric metric;  ///< of all the queries
  uint32_t dims;
  uint32_t queries;
  uint32_t frames;
  uint32_t first = 0;  ///< the range of positions
  uint32_t last = 0;
  uint32_t step = 1;  ///< the positions are the multiples of this among the blocks to scan,
  uint32_t skip = 0;  ///< or unless it is zero, all but one of each skip + 1 of them
};

/// Which of the blocks to scan is at a position.
AKIN_FORMULA uint32_t index_at(uint32_t position, uint32_t step, uint32_t skip) {
  return (skip == 0 ? position : position + position / skip + 1) * step;
}

inline constexpr unsigned kFilterThreads = 128;
inline constexpr unsigned kGroupBlocks = 4;
inline constexpr unsigned kManyQueries = 64;
inline constexpr unsigned kWideQueries = 256;
/// The shared memory for a wide tile's codes: 256 queries of 768 dimensions. Hopper has 227 kB.
inline constexpr unsigned kWideTileBytes = 192 * 1024;

/// x is the query. The best keys go both to `best` and to the start of `keys`, perhaps unsorted.
struct TrimArguments {
  QueryState* states;
  Key* keys;
  Key* best;  ///< [query][most]
  uint32_t capacity;
  uint32_t most;
};

inline constexpr unsigned kTrimThreads = 256;

/// x is the block. Rewrites its codes in the layout of simt/split_block.cuh.
struct SplitArguments {
  const std::byte* from;
  std::byte* to;  ///< starts as a copy of `from`
  uint32_t dims;
};

}  // namespace akin::kernels::gpu
