// The alignment recurrence on a wave. Each lane keeps a few query rows in registers, and runs one
// column behind the lane above it, from which a shuffle brings the letter and the scores.
#pragma once

#include "kernels/gpu/launches.h"
#include "kernels/gpu/simt/vendor.cuh"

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
  static __device__ Value add_max(Value a, Value b, Value c) { return gpu::add_max(a, b, c); }
  static __device__ Value max(Value a, Value b, Value c) { return max3(a, b, c); }
  static __device__ Value max_or_zero(Value a, Value b, Value c) { return max3_or_zero(a, b, c); }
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
  static __device__ Value add(Value a, Value b) { return add_halves(a, b); }
  static __device__ Value add_max(Value a, Value b, Value c) { return add_max_halves(a, b, c); }
  static __device__ Value max(Value a, Value b, Value c) { return max3_halves(a, b, c); }
  static __device__ Value max_or_zero(Value a, Value b, Value c) {
    return max3_or_zero_halves(a, b, c);
  }
};

/// What enters a lane from above, in one column.
template <class Number>
struct Flow {
  typename Number::Value letters;
  typename Number::Value score;
  typename Number::Value insertion;
};

/// The scoring's terms, in registers.
template <class Number>
struct Costs {
  typename Number::Value opening;
  typename Number::Value extension;
  typename Number::Value floor;

  __device__ explicit Costs(const Scoring& scoring)
      : opening(Number::both(-scoring.first_gap())),
        extension(Number::both(-scoring.gap_extend)),
        floor(Number::both(scoring.local ? 0 : Number::kLowest)) {}
};

/// A lane's matches with the targets' letters, from the substitution matrix: a load for each cell.
template <class Number, unsigned kRows>
struct MatrixMatches {
  using Value = typename Number::Value;

  const int8_t* matrix;
  Value offsets[kRows];  ///< of the matrix's rows

  __device__ void find(Value letters, Value (&matches)[kRows]) const {
#pragma unroll
    for (unsigned row = 0; row < kRows; ++row) {
      int32_t parts[Number::kAlignments];
#pragma unroll
      for (unsigned i = 0; i < Number::kAlignments; ++i) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): scores are signed numbers
        parts[i] = matrix[Number::part(offsets[row] + letters, i)];
      }
      matches[row] = Number::pack(parts);
    }
  }
};

/// The same from a profile of the query: a load for each eight cells, and no bank conflict.
struct ProfileMatches {
  const uint64_t* profile;  ///< the lane's own, with kWaveLanes words from one letter to the next

  __device__ void find(unsigned letters, unsigned (&matches)[kLaneRows]) const {
    const uint64_t a = profile[(letters & 0xFFFFU) * kWaveLanes];
    const uint64_t b = profile[(letters >> 16) * kWaveLanes];
#pragma unroll
    for (unsigned row = 0; row < kLaneRows; ++row) {
      matches[row] = bytes_to_halves(a >> row / 4 * 32, b >> row / 4 * 32, row % 4);
    }
  }
};

template <class Number, unsigned kRows>
struct LaneRows {
  using Value = typename Number::Value;

  Value scores[kRows];
  Value deletions[kRows];
  Value insertions[kRows];  ///< leaving each row
  Value diagonal;
  Value column_best;

  __device__ Flow<Number> advance(const Costs<Number>& costs, const Value (&matches)[kRows],
                                  Flow<Number> in) {
    const auto [opening, extension, floor] = costs;
    Value before = diagonal;
    diagonal = in.score;
    column_best = floor;
#pragma unroll
    for (unsigned row = 0; row < kRows; ++row) {
      in.score =
          Number::max(Number::add_max(before, matches[row], deletions[row]), in.insertion, floor);
      before = scores[row];
      scores[row] = in.score;
      if (row % 2 == 1) column_best = Number::max(column_best, scores[row - row % 2], in.score);
      const Value opened = Number::add(in.score, opening);
      deletions[row] = Number::add_max(deletions[row], extension, opened);
      insertions[row] = in.insertion = Number::add_max(in.insertion, extension, opened);
    }
    return in;
  }
};

/// Copies the scoring to shared memory. The whole group must call it.
__device__ inline const Scoring& share_scoring(const Scoring* scoring) {
  __shared__ Scoring shared;
  for (unsigned i = threadIdx.x; i < sizeof shared / sizeof(int); i += blockDim.x) {
    reinterpret_cast<int*>(&shared)[i] = reinterpret_cast<const int*>(scoring)[i];
  }
  __syncthreads();
  return shared;
}

/// Takes a wave's rows across `columns`. load(column) gives what enters the top lane, and is called
/// before any lane reaches that column; finish(column) is called by each lane after each column.
template <class Number, unsigned kRows, class Matches, class Load, class Finish>
__device__ void run_wavefront(const Costs<Number>& costs, const Matches& source,
                              LaneRows<Number, kRows>& rows, uint32_t columns, Load load,
                              Finish finish) {
  const unsigned lane = wave_lane();
  Flow<Number> loaded = {};
  Flow<Number> out = {};
  for (uint32_t step = 0; step < columns + kWaveLanes - 1; ++step) {
    const unsigned turn = step % kWaveLanes;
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
      typename Number::Value matches[kRows];
      source.find(in.letters, matches);
      out = rows.advance(costs, matches, in);
      finish(column);
    }
  }
}

}  // namespace akin::kernels::gpu
