// The alignment kernels: many pairs, a team for each one or two, and one pair in tiles.
#pragma once

#include "kernels/gpu/wavefront.cuh"

namespace akin::kernels::gpu {

inline constexpr unsigned kAlignThreads = 128;
inline constexpr unsigned kLaneRows = 8;
inline constexpr unsigned kShortLaneRows = 2;

struct Task {
  const uint8_t* query;
  const uint8_t* target;
  uint32_t rows;
  uint32_t columns;
  uint32_t stride;  ///< between the target's residues
  uint32_t result;  ///< its place among the scores
};

struct AlignArguments {
  const Task* tasks;
  uint32_t count;
  uint32_t longest;  ///< of the targets
  Edge* edges;       ///< [team][longest], between one strip of rows and the next
  int32_t* scores;
};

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

template <class Number, unsigned kRows>
__global__ void __launch_bounds__(kAlignThreads)
    align(const Scoring scoring, const AlignArguments job) {
  using Value = typename Number::Value;
  constexpr unsigned kHalves = Number::kAlignments;
  const int8_t* matrix = share_matrix(scoring);
  const unsigned lane = team_lane();
  const uint32_t team = (blockIdx.x * kAlignThreads + threadIdx.x) / kTeamThreads;
  const uint32_t teams = gridDim.x * kAlignThreads / kTeamThreads;
  Edge* edges = job.edges + size_t{team} * job.longest;

  for (uint32_t first = team * kHalves; first < job.count; first += teams * kHalves) {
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
    for (uint32_t strip = 0; strip < height; strip += kTeamThreads * kRows) {
      const uint32_t first_row = strip + lane * kRows;
      LaneRows<Number, kRows> rows;
      rows.diagonal = Number::both(scoring.left(first_row).score);
#pragma unroll
      for (unsigned i = 0; i < kRows; ++i) {
        const uint32_t row = first_row + i;
        rows.letters[i] = of_each(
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
        if (lane == kTeamThreads - 1 && first_row + kRows < height) {
          edges[column] = {static_cast<int32_t>(rows.scores[kRows - 1]),
                           static_cast<int32_t>(rows.insertions[kRows - 1])};
        }
        if (scoring.local) {
          local_best = Number::max(local_best, rows.column_best, 0);
          return;
        }
#pragma unroll
        for (unsigned i = 0; i < kHalves; ++i) {
          raise_by_ends(scoring, rows, tasks[i], i, first_row, column, best[i]);
        }
      };
      run_wavefront(scoring, matrix, rows, width, load, finish);
      synchronise_team();
    }

#pragma unroll
    for (unsigned i = 0; i < kHalves; ++i) {
      int32_t score = scoring.local ? Number::part(local_best, i) : best[i];
      for (unsigned distance = kTeamThreads / 2; distance > 0; distance /= 2) {
        const int32_t other = shuffle_xor(score, distance);
        score = other > score ? other : score;
      }
      if (lane == 0) job.scores[tasks[i].result] = score;
    }
  }
}

inline constexpr uint32_t kStripRows = kTeamThreads * kLaneRows;
inline constexpr uint32_t kPieceColumns = 256;

/// What one strip of a tile carries from each of its pieces to the next.
struct StripState {
  int32_t corner;
  Peak peak;
};

struct SweepArguments {
  const uint8_t* query;
  const uint8_t* target;
  uint32_t rows;
  uint32_t columns;
  Edge* top;
  Edge* left;
  StripState* strips;
};

/// Sweeps the pieces on one anti-diagonal of a tile, from `first_strip` down, a team for each.
static __global__ void __launch_bounds__(kTeamThreads)
    sweep_pieces(const Scoring scoring, const SweepArguments tile, uint32_t diagonal,
                 uint32_t first_strip) {
  const int8_t* matrix = share_matrix(scoring);
  const unsigned lane = threadIdx.x;
  const uint32_t strip = first_strip + blockIdx.x;
  const uint32_t first_column = (diagonal - strip) * kPieceColumns;
  const uint32_t rest = tile.columns - first_column;
  const uint32_t columns = rest < kPieceColumns ? rest : kPieceColumns;
  const uint32_t first_row = strip * kStripRows + lane * kLaneRows;
  const uint32_t strip_end = (strip + 1) * kStripRows;
  const uint32_t bottom = (strip_end < tile.rows ? strip_end : tile.rows) - 1;
  Edge* top = tile.top + first_column;
  StripState state = tile.strips[strip];

  // Rows of padding copy the last real one's edge.
  const auto left = [&](uint32_t row) { return tile.left[row < bottom ? row : bottom]; };
  LaneRows<Wide, kLaneRows> rows;
  rows.diagonal = lane == 0 ? state.corner : left(first_row - 1).score;
  state.corner = top[columns - 1].score;
#pragma unroll
  for (unsigned i = 0; i < kLaneRows; ++i) {
    rows.letters[i] = first_row + i <= bottom ? tile.query[first_row + i] * kLetters : 0;
    rows.scores[i] = left(first_row + i).score;
    rows.deletions[i] = left(first_row + i).gap;
  }
  const auto load = [&](uint32_t column) -> Flow<Wide> {
    return {tile.target[first_column + column], top[column].score, top[column].gap};
  };
  const auto finish = [&](uint32_t column) {
    if (scoring.local) state.peak.raise({rows.column_best, first_column + column});
    const uint32_t row = bottom - first_row;  // wraps in the lanes below
    if (row < kLaneRows)
      top[column] = {rows.pick(rows.scores, row), rows.pick(rows.insertions, row)};
  };
  run_wavefront(scoring, matrix, rows, columns, load, finish);
  synchronise_team();

#pragma unroll
  for (unsigned i = 0; i < kLaneRows; ++i) {
    if (first_row + i <= bottom) tile.left[first_row + i] = {rows.scores[i], rows.deletions[i]};
  }
  for (unsigned distance = kTeamThreads / 2; distance > 0; distance /= 2) {
    state.peak.raise(
        {shuffle_xor(state.peak.score, distance), shuffle_xor(state.peak.column, distance)});
  }
  if (lane == 0) tile.strips[strip] = state;
}

}  // namespace akin::kernels::gpu
