// A region of the score matrix, swept as tiles that exchange only their edges.
//
// A grid that keeps the edges between its tiles can later recompute any one tile alone. A traceback
// therefore needs only the tiles on its path, and memory linear in the sequences.
#pragma once

#include <functional>
#include <vector>

#include "kernels/alignment.h"

namespace akin {

/// Sweeps a tile of at most kMaxStepCells, anywhere. It may throw to cancel the alignment.
using Sweep = std::function<kernels::Peak(const kernels::Scoring&, const kernels::Tile&)>;
inline constexpr uint64_t kMaxStepCells = uint64_t{1} << 31;

struct Problem {
  const kernels::Scoring& scoring;
  kernels::Residues query;
  kernels::Residues target;
  const Sweep& sweep;
};

/// The cells past `row` and `column`, up to and including `last_row` and `last_column`.
struct Region {
  uint32_t row;
  uint32_t column;
  uint32_t last_row;
  uint32_t last_column;

  uint32_t rows() const { return last_row - row; }
  uint32_t columns() const { return last_column - column; }
};

/// A region with the edges that enter it.
struct Patch {
  Region region;
  int32_t corner;
  std::vector<kernels::Edge> top;
  std::vector<kernels::Edge> left;

  kernels::Tile tile(const Problem& problem) {
    return {problem.query.subspan(region.row, region.rows()),
            problem.target.subspan(region.column, region.columns()), corner, top, left};
  }
};

/// Where an alignment ends. Of a local one, the row is known only to be at most this, within a
/// tile.
struct End {
  int32_t score;
  uint32_t row;
  uint32_t column;

  void raise(const End& other) {
    if (other.score > score ||
        (other.score == score && std::pair(other.column, other.row) < std::pair(column, row))) {
      *this = other;
    }
  }
};

class Grid {
 public:
  enum Purpose { kScore, kTraceback };

  /// Sweeps `within`, which must outlive the grid, or the whole matrix if that is null.
  Grid(const Problem& problem, const Patch* within, Purpose purpose);

  /// The best end. Unless the alignment is local, this needs the whole matrix.
  const End& end() const { return end_; }

  /// The tile that holds a cell, cut off after that cell.
  Patch patch_up_to(uint32_t row, uint32_t column) const;

 private:
  struct Inner {
    int32_t corner = 0;
    std::vector<kernels::Edge> top;
    std::vector<kernels::Edge> left;
  };

  void sweep_tile(uint32_t down, uint32_t across, Purpose purpose);
  void note_ends(const Patch& swept, const kernels::Peak& peak);
  kernels::Edge outer_top(uint32_t column) const;
  kernels::Edge outer_left(uint32_t row) const;

  Problem problem_;
  const Patch* within_;
  Region region_;
  uint32_t tile_rows_ = 0;
  uint32_t tile_columns_ = 0;
  uint32_t tiles_across_ = 0;
  std::vector<Inner> tiles_;  // what enters each from another tile
  End end_ = {};
};

/// The side of the tiles that a traceback walks cell by cell.
inline constexpr uint32_t kLeafSide = 512;

}  // namespace akin
