// The score or the alignment of one pair of any size, in memory linear in their lengths. It is
// Smith-Waterman or Needleman-Wunsch, with Gotoh's affine gaps.
//
// Ties are broken by one rule, whatever sweeps the tiles. The forward strand wins. Among equal
// ends, the one earliest in the target wins, and then the one earliest in the query. From that end
// backwards, a pair of letters is preferred to a deletion, and a deletion to an insertion; each gap
// is as short as it can be; and a local alignment starts as late as it can.
#pragma once

#include <string>

#include "src/core/sequence/grid.h"
#include "src/core/sequence/scheme.h"

namespace akin {

/// The residues past `begin`, up to and including `end`, on the forward strand.
struct Stretch {
  uint32_t begin = 0;
  uint32_t end = 0;
};

struct Alignment {
  int32_t score = 0;
  Stretch query;
  Stretch target;
  bool reverse = false;
  std::string columns;  ///< '=', 'X', 'I' or 'D' for each

  std::string cigar() const;
};

int32_t alignment_score(const Scheme& scheme, std::string_view query, std::string_view target,
                        const Sweep& sweep);

Alignment align(const Scheme& scheme, std::string_view query, std::string_view target,
                const Sweep& sweep);

/// The three-line view, wrapped, with positions. `alignment.columns` is not used. Throws if the
/// CIGAR and the stretches do not fit the sequences.
std::string format_alignment(std::string_view query, std::string_view target,
                             const Alignment& alignment, std::string_view cigar);

}  // namespace akin
