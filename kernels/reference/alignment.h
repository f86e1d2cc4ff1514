// Alignment by the textbook recurrence, one cell at a time.
#pragma once

#include <string>

#include "kernels/alignment.h"

namespace akin::kernels::reference {

Peak sweep(const Scoring& scoring, const Tile& tile);

/// In linear memory.
int32_t score(const Scoring& scoring, Residues query, Residues target);

struct Path {
  int32_t score = 0;
  uint32_t query_end = 0;
  uint32_t target_end = 0;
  std::string steps;  ///< M, I or D for each column

  bool operator==(const Path&) const = default;
};

/// With whole matrices, and by the rule for ties that src/core/sequence/aligner.h states.
Path trace(const Scoring& scoring, Residues query, Residues target);

}  // namespace akin::kernels::reference
