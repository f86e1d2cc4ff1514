// Smith-Waterman scores of one query against many targets. kernels/gpu/local_search.h has the plan.
//
// Each lane of a team keeps its rows in registers, and runs one column behind the lane above it.
// Padding cannot raise a local score, so the loop over the columns has no conditions.
#pragma once

#include "kernels/gpu/local_search.h"
#include "kernels/gpu/simt/wavefront.cuh"

namespace akin::kernels::gpu {

inline constexpr unsigned kWaveTeams = kWaveLanes / kTeamLanes;
/// A wave stages so many columns at a time in shared memory.
inline constexpr unsigned kChunkColumns = 32;
/// So that a column's loads are issued while the one before it is computed.
inline constexpr unsigned kUnrolledColumns = 4;

__device__ inline uint32_t lesser(uint32_t a, uint32_t b) {
  return a < b ? a : b;
}

/// A column on its way through a team. Each lane replaces the edge above it by the one below it.
struct alignas(16) StagedColumn {
  Edge edge;
  uint32_t letters[2];  ///< where each target's letter starts in the profile, in bytes
};

/// A lane's scores for sixteen rows, which one instruction loads.
struct alignas(16) ProfileWords {
  uint32_t words[4];
};
inline constexpr unsigned kLoadRows = sizeof(ProfileWords);

/// Whatever their letters, the lanes of a team read different banks.
using LetterProfile = ProfileWords[kMaxLaneRows / kLoadRows][kTeamLanes];

/// A wave's shared memory.
struct WaveStage {
  LetterProfile profile[kLetters];
  StagedColumn columns[kWaveTeams][kTeamLanes + kChunkColumns];
  Target targets[kWaveTeams][2];
  // Each lane's own, for which its rows leave no registers.
  uint32_t loaded_strips[kWaveLanes];  ///< the first task of the strip whose profile this is
  uint32_t results[kWaveLanes];        ///< places among the scores
};

/// The score of a cell that is reached along the diagonal, from a word of each target's profile.
__device__ inline int add_match(int before, const uint32_t (&words)[1], unsigned which) {
  return dot4(static_cast<int>(words[0]), 1 << 8 * which, before);
}
__device__ inline unsigned add_match(unsigned before, const uint32_t (&words)[2], unsigned which) {
  return add_halves(before, bytes_to_halves(words[0], words[1], which));
}

template <class Number, unsigned kRows>
struct LocalRows {
  using Value = typename Number::Value;
  static constexpr unsigned kTargets = Number::kAlignments;

  Value opening;
  Value extension;
  Value diagonals[kRows] = {};
  Value deletions[kRows] = {};
  Value best = 0;

  __device__ void advance(const ProfileWords* profile, StagedColumn& staged) {
    const StagedColumn column = staged;
    ProfileWords matches[kTargets][kMaxLaneRows / kLoadRows];
#pragma unroll
    for (unsigned i = 0; i < kTargets; ++i) {
      const auto* own = reinterpret_cast<const ProfileWords*>(
          reinterpret_cast<const char*>(profile) + column.letters[i]);
#pragma unroll
      for (unsigned load = 0; load * kLoadRows < kRows; ++load)
        matches[i][load] = own[size_t{load} * kTeamLanes];
    }
    const auto matched = [&matches](Value before, unsigned row) {
      uint32_t words[kTargets];
#pragma unroll
      for (unsigned i = 0; i < kTargets; ++i)
        words[i] = matches[i][row / kLoadRows].words[row % kLoadRows / kWordRows];
      return add_match(before, words, row % kWordRows);
    };
    Value above = column.edge.score;
    Value insertion = column.edge.gap;
#pragma unroll
    for (unsigned row = 0; row < kRows; ++row) {
      const Value score = Number::max_or_zero(diagonals[row], deletions[row], insertion);
      const Value opened = Number::add(score, opening);
      deletions[row] = Number::add_max(deletions[row], extension, opened);
      insertion = Number::add_max(insertion, extension, opened);
      diagonals[row] = matched(above, row);
      above = score;
      // A best alignment ends in a match. This second use also keeps the compiler from fusing the
      // sum with a maximum, which would move it to the pipe that is already the limit.
      if (row % 2 == 1) best = Number::max(best, diagonals[row - row % 2], diagonals[row]);
    }
    staged.edge = {static_cast<int32_t>(above), static_cast<int32_t>(insertion)};
    synchronise_wave();
  }
};

__device__ inline void load_profile(const LocalSearchArguments& job, uint32_t first_row,
                                    unsigned lane_rows, WaveStage& stage) {
  const unsigned member = wave_lane() % kTeamLanes;
  for (unsigned first = 0; first < kLetters; first += kWaveTeams) {
    const unsigned letter = first + wave_lane() / kTeamLanes;
    const uint32_t* own =
        job.profile + (letter * job.rows + first_row + member * lane_rows) / kWordRows;
#pragma unroll
    for (unsigned row = 0; row < kMaxLaneRows; row += kWordRows) {
      stage.profile[letter][row / kLoadRows][member].words[row % kLoadRows / kWordRows] =
          row < lane_rows ? __ldg(own + row / kWordRows) : 0;
    }
  }
}

/// A wave's task. Places are used in place of pointers, which would take twice the registers.
struct StripTask {
  uint32_t number;
  uint32_t above;  ///< the task of the strip above, or its own number in the first strip
  uint32_t columns;
  uint32_t first_edge;
  unsigned lane_rows;
  bool is_last;

  __device__ bool is_first() const { return above == number; }
  __device__ uint32_t edge(uint32_t column) const {
    return first_edge + column * kWaveTeams + wave_lane() / kTeamLanes;
  }
};

/// Returns a task's progress once that has reached `needed`, and its edges can be read.
__device__ inline uint32_t await_columns(const uint32_t* progress, uint32_t needed) {
  for (;; pause_wave()) {
    // Each lane must acquire what it is to read.
    const uint32_t reached = load_acquire(progress);
    if (lanes_where(reached < needed) == 0) return reached;
  }
}

// A team's staged columns are the last kTeamLanes of the chunk before, which not all its lanes have
// passed, and then the chunk. Between chunks, each lane moves every kTeamLanes-th of them.
inline constexpr unsigned kLaneColumns = kChunkColumns / kTeamLanes;

template <unsigned kTargets>
__device__ void stage_chunk(const LocalSearchArguments& job, const StripTask& task, uint32_t first,
                            WaveStage& stage) {
  const unsigned team = wave_lane() / kTeamLanes;
  const unsigned member = wave_lane() % kTeamLanes;
  StagedColumn chunk[kLaneColumns] = {};
#pragma unroll
  for (unsigned i = 0; i < kLaneColumns; ++i) {
    const uint32_t column = first + i * kTeamLanes + member;
    if (!task.is_first() && column < task.columns) chunk[i].edge = job.edges[task.edge(column)];
#pragma unroll
    for (unsigned half = 0; half < kTargets; ++half) {
      const Target target = stage.targets[team][half];
      const unsigned letter =
          column < target.length ? __ldg(target.residues + column * target.stride) : 0;
      chunk[i].letters[half] = letter % kLetters * sizeof(LetterProfile);
    }
  }
#pragma unroll
  for (unsigned i = 0; i < kLaneColumns; ++i)
    stage.columns[team][(i + 1) * kTeamLanes + member] = chunk[i];
  synchronise_wave();
}

/// Hands the columns that all lanes have passed to the strip below.
__device__ inline void publish_chunk(const LocalSearchArguments& job, const StripTask& task,
                                     uint32_t first, const StagedColumn* staged) {
#pragma unroll
  for (unsigned i = 0; i < kLaneColumns; ++i) {
    const unsigned place = i * kTeamLanes + wave_lane() % kTeamLanes;
    const uint32_t column = first + place - kTeamLanes;  // wraps before the first
    if (column < task.columns) job.edges[task.edge(column)] = staged[place].edge;
  }
  synchronise_wave();
  if (wave_lane() == 0)
    store_release(job.progress + task.number, first + kChunkColumns - kTeamLanes);
}

/// Returns the best scores in the lane's rows, by the loop that is compiled for so many.
template <class Number, unsigned kRows = kMaxLaneRows>
__device__ typename Number::Value score_strip(const LocalSearchArguments& job,
                                              const StripTask& task, WaveStage& stage) {
  if constexpr (kRows > kWordRows) {
    if (task.lane_rows < kRows) return score_strip<Number, kRows - kWordRows>(job, task, stage);
  }
  const unsigned member = wave_lane() % kTeamLanes;
  StagedColumn* staged = stage.columns[wave_lane() / kTeamLanes];
  staged[member] = {};
  LocalRows<Number, kRows> rows{Number::both(-job.first_gap), Number::both(-job.gap_extend)};
  uint32_t ready = task.is_first() ? task.columns : 0;

  for (uint32_t first = 0; first < task.columns + kTeamLanes; first += kChunkColumns) {
    const uint32_t needed = lesser(first + kChunkColumns, task.columns);
    if (lanes_where(ready < needed) != 0) ready = await_columns(job.progress + task.above, needed);
    stage_chunk<Number::kAlignments>(job, task, first, stage);

    const unsigned steps = lesser(kChunkColumns, task.columns + kTeamLanes - 1 - first);
    StagedColumn* own = staged + kTeamLanes - member;
#pragma unroll 1
    for (unsigned step = 0; step < steps; step += kUnrolledColumns) {
#pragma unroll
      for (unsigned i = 0; i < kUnrolledColumns; ++i)
        rows.advance(&stage.profile[0][0][member], *own++);
    }

    if (!task.is_last) publish_chunk(job, task, first, staged);
    staged[member] = staged[kChunkColumns + member];
  }
  return rows.best;
}

template <class Number>
__global__ void __launch_bounds__(kSearchThreads, kSearchGroups)
    local_search(const LocalSearchArguments job) {
  constexpr unsigned kTargets = Number::kAlignments;
  constexpr unsigned kWaveTargets = kWaveTeams * kTargets;
  constexpr unsigned kBatchWaves = kBatchLanes / kWaveTargets;
  __shared__ WaveStage stages[kSearchThreads / kWaveLanes];
  WaveStage& stage = stages[threadIdx.x / kWaveLanes];
  const unsigned team = wave_lane() / kTeamLanes;
  const unsigned half = wave_lane() % kTargets;
  const bool stands_for_half = wave_lane() % kTeamLanes < kTargets;
  uint32_t& loaded_strip = stage.loaded_strips[wave_lane()];
  loaded_strip = UINT32_MAX;

  for (;;) {
    const uint32_t number = from_first_lane(wave_lane() == 0 ? atomicAdd(job.next_task, 1U) : 0);
    if (number >= job.tasks) return;
    const SearchPass pass = number < job.passes[1].first_task ? job.passes[0] : job.passes[1];
    const uint32_t strip_tasks = pass.batches * kBatchWaves;
    const uint32_t place = (number - pass.first_task) % strip_tasks;
    const uint32_t first_row =
        (number - pass.first_task) / strip_tasks * pass.lane_rows * kTeamLanes;
    const SearchBatch& batch = job.batches[pass.first_batch + place / kBatchWaves];
    const unsigned wave = place % kBatchWaves;
    const unsigned lane_rows = lesser(pass.lane_rows, (job.rows - first_row) / kTeamLanes);
    const StripTask task{number,
                         first_row == 0 ? number : number - strip_tasks,
                         batch.columns[wave * kWaveTargets / kLengthRun],
                         batch.first_edge + wave * batch.columns[0] * kWaveTeams,
                         lane_rows,
                         first_row + lane_rows * kTeamLanes == job.rows};
    if (task.columns == 0) continue;

    const unsigned target = wave * kWaveTargets + team * kTargets + half;
    if (stands_for_half) {
      stage.targets[team][half] =
          batch.interleaved != nullptr
              ? Target{batch.interleaved + target, task.columns, kBatchLanes}
              : job.listed[batch.first_listed + target];
    }
    if (loaded_strip != number - place) load_profile(job, first_row, lane_rows, stage);
    loaded_strip = number - place;
    uint32_t& result = stage.results[wave_lane()];
    result = (pass.first_batch + place / kBatchWaves) * kBatchLanes + target;
    synchronise_wave();

    auto best = score_strip<Number>(job, task, stage);
    for (unsigned distance = kTeamLanes / 2; distance > 0; distance /= 2)
      best = Number::max(best, shuffle_xor(best, distance), 0);
    if (stands_for_half) atomicMax(job.scores + result, Number::part(best, half));
  }
}

}  // namespace akin::kernels::gpu
