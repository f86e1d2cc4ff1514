// Substitution matrices: the named ones, NCBI's text format, and plain match and mismatch scores.
#pragma once

#include "kernels/alignment.h"
#include "src/core/sequence/sequence.h"

namespace akin {

/// Sets the matrix and best_match. `matrix` is a name in either case, "none" for nucleotides scored
/// by `match` and `mismatch`, or a matrix in NCBI's format, whose rows are the query's letters.
///
/// A letter that the matrix lacks scores as a near one: protein U as C, and nucleotide U as T or T
/// as U. Any other scores as X or N, or, without that too, as the matrix's lowest entry.
void set_matrix(kernels::Scoring& scoring, Alphabet alphabet, std::string_view matrix, int match,
                int mismatch);

bool equal_ignoring_case(std::string_view a, std::string_view b);

}  // namespace akin
