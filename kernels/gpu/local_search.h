// The kernels that score one query against many targets by Smith-Waterman: their arguments.
//
// The query is cut into strips of rows. A task is one strip against as many targets as a wave
// holds: each team of kTeamLanes lanes has one target in 32 bits, or two in 16. Waves take the
// tasks from a queue, strip after strip. A task follows the one above it across the columns, so the
// strips of a long target run at the same time. No wave waits for a task that has yet to be taken.
#pragma once

#include "kernels/alignment.h"

namespace akin::kernels::gpu {

inline constexpr unsigned kSearchThreads = 128;
/// Groups on each multiprocessor, which leaves 168 registers for each thread.
inline constexpr unsigned kSearchGroups = 3;

/// The fewest lanes whose 16-byte loads cover all the banks of shared memory. A wavefront this
/// short takes only seven steps to fill.
inline constexpr unsigned kTeamLanes = 8;
/// A lane keeps a multiple of kWordRows rows in registers, and at most kMaxLaneRows.
inline constexpr unsigned kWordRows = 4;
inline constexpr unsigned kMaxLaneRows = 32;

/// A score in 16 bits is exact up to here. A greater one may have wrapped, but is still greater.
inline constexpr int32_t kMaxPackedScore = INT16_MAX - INT8_MAX;

/// Residue i is at residues[i * stride].
struct Target {
  const uint8_t* residues;
  uint32_t length;
  uint32_t stride;
};

/// So many targets in a row count as equally long.
inline constexpr unsigned kLengthRun = 8;

/// kBatchLanes targets, the longest first.
struct SearchBatch {
  const uint8_t* interleaved;  ///< as in a Batch, or null if they are listed
  uint32_t first_listed;
  uint32_t first_edge;  ///< of its [wave][columns[0]][team]
  uint16_t columns[kBatchLanes / kLengthRun];
};

/// Consecutive batches whose strips have the same height. Its tasks are [strip][batch][wave].
struct SearchPass {
  uint32_t first_batch;
  uint32_t batches;
  uint32_t lane_rows;  ///< fewer in the last strip, if they are enough
  uint32_t first_task;
};

/// Any grid will do. The counters and the scores start as zero.
struct LocalSearchArguments {
  const uint32_t* profile;  ///< [target letter][rows / kWordRows], a byte for each row
  const SearchBatch* batches;
  const Target* listed;
  Edge* edges;  ///< between one strip and the next
  uint32_t* next_task;
  uint32_t* progress;  ///< for each task, the columns whose edges it has written
  int32_t* scores;     ///< [batch][target]
  SearchPass passes[2];
  uint32_t tasks;
  uint32_t rows;  ///< with padding, to a multiple of kTeamLanes * kWordRows
  int32_t first_gap;
  int32_t gap_extend;
};

}  // namespace akin::kernels::gpu
