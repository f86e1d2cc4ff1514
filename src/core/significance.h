// Karlin-Altschul statistics of local scores, with the parameters that NCBI publishes for BLAST.
#pragma once

#include "src/core/scheme.h"

namespace akin {

/// Nothing if the scoring has no published parameters.
std::optional<double> bit_score(const SchemeOptions& scoring, int score);

/// For proteins, with the finite-size correction of Park, Sheetlin, Ma, Madden and Spouge, as in
/// blastp. That needs the length of the target; zero assumes one.
std::optional<double> evalue(const SchemeOptions& scoring, int score, double query_length,
                             double database_length, double target_length);

}  // namespace akin
