// The alignment recurrence on a team. Each lane keeps a few query rows in registers, and runs one
// column behind the lane above it, from which a shuffle brings the letter and the scores.
//
// The arithmetic is DPX: one instruction each on Hopper, and the toolkit's fall-back before it.
#pragma once

#include "kernels/alignment.h"
#include "kernels/gpu/runtime.cuh"

namespace akin::kernels::gpu {

/// One alignment in 32 bits.
struct Wide {
  using Value = int;
  static constexpr unsigned kAlignments = 1;
  static constexpr int32_t kLowest = kNoScore;

  static __device__ Value pack(const int32_t (&parts)[1]) { return parts[0]; }
  static __device__ Value both(int32_t value) { return value; }
  static __device__ int32_t part(Value value, unsigned /*which*/) { return value; }
  static __device__ Value add(Value a, Value b) { return a + b; }
  static __device__ Value add_max(Value a, Value b, Value c) { return __viaddmax_s32(a, b, c); }
  static __device__ Value max(Value a, Value b, Value c) { return __vimax3_s32(a, b, c); }
};

/// Two alignments in the halves of a register.
struct Packed {
  using Value = unsigned;
  static constexpr unsigned kAlignments = 2;
  static constexpr int32_t kLowest = INT16_MIN;

  static __device__ Value pack(const int32_t (&parts)[2]) {
    return (static_cast<Value>(parts[0]) & 0xFFFFU) | static_cast<Value>(parts[1]) << 16;
  }
  static __device__ Value both(int32_t value) { return pack({value, value}); }
  static __device__ int32_t part(Value value, unsigned which) {
    return static_cast<int16_t>(value >> 16 * which);
  }
  static __device__ Value add(Value a, Value b) { return __vadd2(a, b); }
  static __device__ Value add_max(Value a, Value b, Value c) { return __viaddmax_s16x2(a, b, c); }
  static __device__ Value max(Value a, Value b, Value c) { return __vimax3_s16x2(a, b, c); }
};

/// What enters a lane from above, in one column.
template <class Number>
struct Flow {
  typename Number::Value letters;
  typename Number::Value score;
  typename Number::Value insertion;
};

template <class Number, unsigned kRows>
struct LaneRows {
  using Value = typename Number::Value;

  Value letters[kRows];  ///< offsets of the matrix's rows
  Value scores[kRows];
  Value deletions[kRows];
  Value insertions[kRows];  ///< leaving each row
  Value diagonal;
  Value column_best;

  __device__ Flow<Number> advance(const Scoring& scoring, const int8_t* matrix, Flow<Number> in) {
    const Value opening = Number::both(-scoring.first_gap());
    const Value extension = Number::both(-scoring.gap_extend);
    const Value floor = Number::both(scoring.local ? 0 : Number::kLowest);
    Value before = diagonal;
    diagonal = in.score;
    column_best = floor;
#pragma unroll
    for (unsigned row = 0; row < kRows; ++row) {
      int32_t matches[Number::kAlignments];
#pragma unroll
      for (unsigned i = 0; i < Number::kAlignments; ++i) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): scores are signed numbers
        matches[i] = matrix[Number::part(letters[row] + in.letters, i)];
      }
      in.score = Number::max(Number::add_max(before, Number::pack(matches), deletions[row]),
                             in.insertion, floor);
      before = scores[row];
      scores[row] = in.score;
      if (row % 2 == 1) column_best = Number::max(column_best, scores[row - row % 2], in.score);
      const Value opened = Number::add(in.score, opening);
      deletions[row] = Number::add_max(deletions[row], extension, opened);
      insertions[row] = in.insertion = Number::add_max(in.insertion, extension, opened);
    }
    return in;
  }

  /// values[row], without the indexing that would move the array out of registers.
  static __device__ Value pick(const Value (&values)[kRows], unsigned row) {
    Value picked = values[0];
#pragma unroll
    for (unsigned i = 1; i < kRows; ++i) picked = i == row ? values[i] : picked;
    return picked;
  }
};

/// Copies the substitution matrix to shared memory. The whole thread block must call it.
__device__ inline const int8_t* share_matrix(const Scoring& scoring) {
  __shared__ int8_t matrix[kLetters * kLetters];
  for (unsigned i = threadIdx.x; i < kLetters * kLetters; i += blockDim.x) {
    matrix[i] = scoring.matrix[i / kLetters][i % kLetters];
  }
  __syncthreads();
  return matrix;
}

/// Takes a team's rows across `columns`. load(column) gives what enters the top lane, and is called
/// before any lane reaches that column; finish(column) is called by each lane after each column.
template <class Number, unsigned kRows, class Load, class Finish>
__device__ void run_wavefront(const Scoring& scoring, const int8_t* matrix,
                              LaneRows<Number, kRows>& rows, uint32_t columns, Load load,
                              Finish finish) {
  const unsigned lane = team_lane();
  Flow<Number> loaded = {};
  Flow<Number> out = {};
  for (uint32_t step = 0; step < columns + kTeamThreads - 1; ++step) {
    const unsigned turn = step % kTeamThreads;
    if (turn == 0 && step + lane < columns) loaded = load(step + lane);
    const auto receive = [&](auto from_top, auto from_above) {
      from_top = shuffle(from_top, turn);
      from_above = shuffle_up(from_above);
      return lane == 0 ? from_top : from_above;
    };
    const Flow<Number> in{receive(loaded.letters, out.letters), receive(loaded.score, out.score),
                          receive(loaded.insertion, out.insertion)};
    const uint32_t column = step - lane;  // wraps until this lane's turn comes
    if (column < columns) {
      out = rows.advance(scoring, matrix, in);
      finish(column);
    }
  }
}

}  // namespace akin::kernels::gpu
