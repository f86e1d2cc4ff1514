// The alignment kernels: many pairs, a wave for each one or two, and one pair in tiles.
#pragma once

#include "kernels/gpu/simt/wavefront.cuh"

namespace akin::kernels::gpu {

inline constexpr unsigned kAlignThreads = 128;

/// Raises `best` by those cells of a lane's column at which a global alignment may end.
template <class Number, unsigned kRows>
__device__ void raise_by_ends(const Scoring& scoring, const LaneRows<Number, kRows>& rows,
                              const Task& task, unsigned half, uint32_t first_row, uint32_t column,
                              int32_t& best) {
  if (column >= task.columns || first_row >= task.rows) return;
  const bool last_column = column + 1 == task.columns;
  if (!last_column && !(scoring.free_target && task.rows - first_row <= kRows)) return;
#pragma unroll
  for (unsigned row = 0; row < kRows; ++row) {
    const uint32_t below = task.rows - 1 - first_row - row;  // wraps in the padding
    const int32_t score = Number::part(rows.scores[row], half);
    if ((below == 0 || (last_column && scoring.free_query && below < task.rows)) && score > best) {
      best = score;
    }
  }
}

/// Puts a strip's profile in shared memory. A lane reads only what it wrote there itself.
__device__ inline ProfileMatches share_profile(const uint64_t* profile, uint32_t strip,
                                               uint32_t& loaded) {
  __shared__ uint64_t shared[kAlignThreads / kWaveLanes][kLetters][kWaveLanes];
  uint64_t* own = &shared[threadIdx.x / kWaveLanes][0][wave_lane()];
  for (unsigned letter = 0; loaded != strip && letter < kLetters; ++letter) {
    own[letter * kWaveLanes] =
        profile[strip / kLaneRows * kLetters + letter * kWaveLanes + wave_lane()];
  }
  loaded = strip;
  return {own};
}

template <class Number, unsigned kRows, bool kProfiled>
__global__ void __launch_bounds__(kAlignThreads) align(const AlignArguments job) {
  using Value = typename Number::Value;
  constexpr unsigned kHalves = Number::kAlignments;
  const Scoring& scoring = share_scoring(job.scoring);
  const Costs<Number> costs(scoring);
  const bool local = scoring.local;
  [[maybe_unused]] uint32_t profiled_strip = UINT32_MAX;
  const unsigned lane = wave_lane();
  const uint32_t wave = (blockIdx.x * kAlignThreads + threadIdx.x) / kWaveLanes;
  const uint32_t waves = gridDim.x * kAlignThreads / kWaveLanes;
  Edge* edges = job.edges + size_t{wave} * job.longest;

  for (uint32_t first = wave * kHalves; first < job.count; first += waves * kHalves) {
    Task tasks[kHalves];
    int32_t best[kHalves];
    uint32_t height = 0;
    uint32_t width = 0;
#pragma unroll
    for (unsigned i = 0; i < kHalves; ++i) {
      tasks[i] = job.tasks[first + i < job.count ? first + i : first];
      best[i] = scoring.outer_score(tasks[i].rows, tasks[i].columns);
      height = tasks[i].rows > height ? tasks[i].rows : height;
      width = tasks[i].columns > width ? tasks[i].columns : width;
    }
    const auto of_each = [&](auto value_of) {
      int32_t parts[kHalves];
#pragma unroll
      for (unsigned i = 0; i < kHalves; ++i) parts[i] = value_of(tasks[i]);
      return Number::pack(parts);
    };

    Value local_best = 0;
    for (uint32_t strip = 0; strip < height; strip += kWaveLanes * kRows) {
      const uint32_t first_row = strip + lane * kRows;
      MatrixMatches<Number, kRows> matches{scoring.matrix[0], {}};
      LaneRows<Number, kRows> rows;
      rows.diagonal = Number::both(scoring.left(first_row).score);
#pragma unroll
      for (unsigned i = 0; i < kRows; ++i) {
        const uint32_t row = first_row + i;
        if constexpr (!kProfiled)
          matches.offsets[i] = of_each(
              [row](const Task& task) { return row < task.rows ? task.query[row] * kLetters : 0; });
        rows.scores[i] = Number::both(scoring.left(row + 1).score);
        rows.deletions[i] = Number::both(scoring.left(row + 1).gap);
      }
      const auto load = [&](uint32_t column) -> Flow<Number> {
        const Value letters = of_each([column](const Task& task) {
          return column < task.columns ? task.target[size_t{column} * task.stride] % kLetters : 0;
        });
        const Edge top = strip == 0 ? scoring.top(column + 1) : edges[column];
        if (strip == 0) return {letters, Number::both(top.score), Number::both(top.gap)};
        return {letters, static_cast<Value>(top.score), static_cast<Value>(top.gap)};
      };
      const auto finish = [&](uint32_t column) {
        if (lane == kWaveLanes - 1 && first_row + kRows < height) {
          edges[column] = {static_cast<int32_t>(rows.scores[kRows - 1]),
                           static_cast<int32_t>(rows.insertions[kRows - 1])};
        }
        if (local) {
          local_best = Number::max(local_best, rows.column_best, 0);
          return;
        }
#pragma unroll
        for (unsigned i = 0; i < kHalves; ++i) {
          raise_by_ends(scoring, rows, tasks[i], i, first_row, column, best[i]);
        }
      };
      if constexpr (kProfiled) {
        run_wavefront(costs, share_profile(job.profile, strip, profiled_strip), rows, width, load,
                      finish);
      } else {
        run_wavefront(costs, matches, rows, width, load, finish);
      }
      synchronise_wave();
    }

#pragma unroll
    for (unsigned i = 0; i < kHalves; ++i) {
      int32_t score = scoring.local ? Number::part(local_best, i) : best[i];
      for (unsigned distance = kWaveLanes / 2; distance > 0; distance /= 2) {
        const int32_t other = shuffle_xor(score, distance);
        score = other > score ? other : score;
      }
      if (lane == 0) job.scores[tasks[i].result] = score;
    }
  }
}

inline constexpr uint32_t kStripRows = kWaveLanes * kLaneRows;

static __global__ void __launch_bounds__(kWaveLanes) sweep_pieces(const SweepArguments tile) {
  const Scoring& scoring = share_scoring(tile.scoring);
  const unsigned lane = threadIdx.x;
  const uint32_t strip = tile.first_strip + blockIdx.x;
  const uint32_t first_column = (tile.diagonal - strip) * kPieceColumns;
  const uint32_t rest = tile.columns - first_column;
  const uint32_t columns = rest < kPieceColumns ? rest : kPieceColumns;
  const uint32_t first_row = strip * kStripRows + lane * kLaneRows;
  const uint32_t strip_end = (strip + 1) * kStripRows;
  const uint32_t bottom = (strip_end < tile.rows ? strip_end : tile.rows) - 1;
  Edge* top = tile.top + first_column;
  StripState state = tile.strips[strip];

  // Rows of padding copy the last real one's edge.
  const auto left = [&](uint32_t row) { return tile.left[row < bottom ? row : bottom]; };
  MatrixMatches<Wide, kLaneRows> matches{scoring.matrix[0], {}};
  LaneRows<Wide, kLaneRows> rows;
  rows.diagonal = lane == 0 ? state.corner : left(first_row - 1).score;
  state.corner = top[columns - 1].score;
#pragma unroll
  for (unsigned i = 0; i < kLaneRows; ++i) {
    matches.offsets[i] = first_row + i <= bottom ? tile.query[first_row + i] * kLetters : 0;
    rows.scores[i] = left(first_row + i).score;
    rows.deletions[i] = left(first_row + i).gap;
  }
  const auto load = [&](uint32_t column) -> Flow<Wide> {
    return {tile.target[first_column + column], top[column].score, top[column].gap};
  };
  const auto finish = [&](uint32_t column) {
    if (scoring.local) state.peak.raise({rows.column_best, first_column + column});
    const uint32_t row = bottom - first_row;  // wraps in the lanes below
    if (row < kLaneRows) top[column] = {pick(rows.scores, row), pick(rows.insertions, row)};
  };
  run_wavefront(Costs<Wide>(scoring), matches, rows, columns, load, finish);
  synchronise_wave();

#pragma unroll
  for (unsigned i = 0; i < kLaneRows; ++i) {
    if (first_row + i <= bottom) tile.left[first_row + i] = {rows.scores[i], rows.deletions[i]};
  }
  for (unsigned distance = kWaveLanes / 2; distance > 0; distance /= 2) {
    state.peak.raise(
        {shuffle_xor(state.peak.score, distance), shuffle_xor(state.peak.column, distance)});
  }
  if (lane == 0) tile.strips[strip] = state;
}

}  // namespace akin::kernels::gpu
