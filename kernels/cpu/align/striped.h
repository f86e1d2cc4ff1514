// Alignment with SIMD inside one pair, on one thread, in Farrar's striped layout.
#pragma once

#include <functional>
#include <vector>

#include "kernels/alignment.h"

namespace akin::kernels::cpu {

/// A long alignment calls this every few milliseconds or sooner. It may block, or throw.
using Pause = std::function<void()>;

/// The most rows and columns of a block.
inline constexpr size_t kBlockSide = 2048;

/// Every cell of a block, for a traceback. Rows and columns count from 0.
struct Cells {
  int32_t score(uint32_t row, uint32_t column) const { return at(row, 2 * column + 2); }
  int32_t deletion(uint32_t row, uint32_t column) const { return at(row, 2 * column + 1); }

  std::vector<int32_t> storage;
  uint32_t lanes = 0;
  uint32_t lane_rows = 0;
  int32_t base = 0;
  bool narrow = false;

 private:
  int32_t at(uint32_t row, size_t plane) const {
    const size_t index = (plane * lane_rows + row % lane_rows) * lanes + row / lane_rows;
    if (!narrow) return storage[index];
    int16_t value = 0;
    __builtin_memcpy(&value, reinterpret_cast<const char*>(storage.data()) + 2 * index, 2);
    return base + value;
  }
};

/// Sweeps a tile no larger than a block, and keeps its cells if asked to.
Peak sweep_block(const Scoring& scoring, const Tile& block, Cells* cells = nullptr);

/// The score of a whole pair, in memory linear in its lengths.
int32_t score_pair(const Scoring& scoring, Residues query, Residues target, const Pause& pause);

/// A size of at most `most` that cuts `length` into nearly equal parts.
inline size_t even_part(size_t length, size_t most) {
  const size_t parts = (length + most - 1) / most;
  return (length + parts - 1) / parts;
}

/// Sweeps a tile of any size, calling pause() before each block.
inline Peak sweep_blocks(const Scoring& scoring, const Tile& tile, const Pause& pause) {
  return sweep_in_pieces(tile, even_part(tile.query.size(), kBlockSide), kBlockSide,
                         [&](const Tile& block) {
                           pause();
                           return sweep_block(scoring, block);
                         });
}

}  // namespace akin::kernels::cpu
