// Compositional matrix adjustment (Yu, Wootton and Altschul, 2003), as in default blastp.
//
// Two proteins that are rich in the same amino acids score well by chance. The adjusted matrix is
// the one nearest to the given matrix that is a log-odds matrix for the pair's own compositions,
// with the same lambda and a set relative entropy. The given matrix's statistics then hold for it.
#pragma once

#include "src/core/sequence/significance.h"

namespace akin {

/// An adjusted scoring counts in parts of a point, this many to one. Finer parts would not fit the
/// kernels' 8-bit matrices, and would push more pairs from 16-bit to 32-bit scores.
inline constexpr int kAdjustedScale = 4;

/// `scoring` is a protein scoring with these statistics. Letters other than the twenty amino acids
/// do not count in a composition, and keep their scores.
Scoring adjust_for_composition(const Scoring& scoring, const KarlinAltschul& statistics,
                               Residues query, Residues target);

}  // namespace akin
