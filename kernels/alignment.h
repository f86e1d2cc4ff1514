// The terms in which every back end aligns sequences with affine gaps.
//
// The query runs down the rows of the score matrix and the target along its columns. Row 0 and
// column 0 are its outer edges. A cell's score is the best of three: the diagonal neighbour plus
// the letters' score, a deletion arriving from the left, and an insertion arriving from above.
#pragma once

#include <algorithm>
#include <span>

#include "kernels/codes.h"

namespace akin::kernels {

/// Residues are letter codes below kLetters. Code 0 pads, and scores INT8_MIN against everything.
using Residues = std::span<const uint8_t>;
inline constexpr uint32_t kLetters = 32;

/// Scores stay within this, either side of zero; callers refuse pairs that could leave it.
inline constexpr int32_t kMaxScore = 1'000'000'000;
inline constexpr int32_t kNoScore = -2 * kMaxScore;

/// A cell on a tile's edge.
struct Edge {
  int32_t score;
  int32_t gap;  ///< the best gap that runs from this cell on into the next, away from the edge

  bool operator==(const Edge&) const = default;
};

struct Scoring {
  int8_t matrix[kLetters][kLetters];  ///< [query letter][target letter]
  int32_t best_match;                 ///< the matrix's largest entry, or zero
  int32_t gap_open;                   ///< a gap of k costs gap_open + k * gap_extend
  int32_t gap_extend;
  bool local;
  bool free_query;  ///< the query may overhang at no cost; always so if local
  bool free_target;

  bool operator==(const Scoring&) const = default;

  AKIN_PORTABLE int32_t first_gap() const { return gap_open + gap_extend; }
  AKIN_PORTABLE Edge top(uint32_t column) const { return outer(free_target ? 0 : column); }
  AKIN_PORTABLE Edge left(uint32_t row) const { return outer(free_query ? 0 : row); }

  /// The best score that ends on an outer edge, which for an empty sequence is the result.
  AKIN_PORTABLE int32_t outer_score(uint32_t rows, uint32_t columns) const {
    const int32_t down = free_target || columns == 0 ? left(rows).score : kNoScore;
    const int32_t across = free_query || rows == 0 ? top(columns).score : kNoScore;
    return down > across ? down : across;
  }

  /// Whether 16 bits hold every score of such a pair, even when padded to the size of another
  /// that fits.
  bool fits_16_bits(uint64_t rows, uint64_t columns) const {
    const uint64_t deepest = local ? 0 : (std::max(rows, columns) + 256) * gap_extend;
    return std::min(rows, columns) * best_match < 32000 && deepest < 15000 && gap_open < 500;
  }

 private:
  AKIN_PORTABLE Edge outer(uint32_t gap) const {
    const int32_t score = gap == 0 ? 0 : -gap_open - static_cast<int32_t>(gap) * gap_extend;
    return {score, score - first_gap()};
  }
};

/// A rectangle of the matrix, of at least one cell. Sweeping it turns `top` into its bottom edge
/// and `left` into its right edge, which is all that its neighbours need.
struct Tile {
  Residues query;
  Residues target;
  int32_t corner;  ///< the score above and to the left of its first cell
  std::span<Edge> top;
  std::span<Edge> left;
};

/// For local alignment: a tile's best score, and the first column that has it, from 0. It is exact
/// if no earlier tile has a higher score, and otherwise merely lower than that one.
struct Peak {
  int32_t score = 0;
  uint32_t column = 0;

  AKIN_PORTABLE void raise(const Peak& other) {
    if (other.score > score || (other.score == score && other.column < column)) *this = other;
  }
  bool operator==(const Peak&) const = default;
};

/// Sweeps a tile's rows from `first_row` on, `columns` at a time, by sweep(piece). First it calls
/// await(n), which returns once the strip above has passed n columns. `corner` is the strip's own,
/// as it was before the strip above was swept.
template <class Sweep, class Await>
Peak sweep_strip(const Tile& tile, size_t first_row, size_t rows, int32_t corner, size_t columns,
                 Sweep sweep, Await await) {
  rows = std::min(rows, tile.query.size() - first_row);
  Peak peak;
  for (size_t first = 0; first < tile.target.size(); first += columns) {
    const size_t count = std::min(columns, tile.target.size() - first);
    await(first + count);
    const Tile piece{tile.query.subspan(first_row, rows), tile.target.subspan(first, count), corner,
                     tile.top.subspan(first, count), tile.left.subspan(first_row, rows)};
    corner = piece.top.back().score;
    const Peak found = sweep(piece);
    peak.raise({found.score, static_cast<uint32_t>(first + found.column)});
  }
  return peak;
}

/// Sweeps a tile in pieces of at most this size, in order, by sweep(piece).
template <class Sweep>
Peak sweep_in_pieces(const Tile& tile, size_t rows, size_t columns, Sweep sweep) {
  Peak peak;
  int32_t corner = tile.corner;
  for (size_t first = 0; first < tile.query.size(); first += rows) {
    const int32_t below = tile.left[std::min(first + rows, tile.query.size()) - 1].score;
    peak.raise(sweep_strip(tile, first, rows, corner, columns, sweep, [](size_t /*column*/) {}));
    corner = below;
  }
  return peak;
}

inline constexpr uint32_t kBatchLanes = 64;
/// An interleaved batch is padded to a multiple of this many residues.
inline constexpr uint32_t kBatchColumns = 8;

/// Targets in a device's memory. Residue i of target t is at residues[i * stride + t].
struct Batch {
  const uint8_t* residues;            ///< followed by at least kBatchLanes readable bytes
  uint32_t stride;                    ///< kBatchLanes, or 1 for a single target
  std::span<const uint16_t> lengths;  ///< descending
};

/// Two stretches of one array of residues.
struct Pair {
  uint32_t query;
  uint32_t query_length;
  uint32_t target;
  uint32_t target_length;
};

}  // namespace akin::kernels
