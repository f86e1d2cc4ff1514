// Karlin-Altschul statistics of local scores, with the parameters that NCBI publishes for BLAST.
// Every result has the same bits on every processor.
#pragma once

#include "src/core/sequence/scheme.h"

namespace akin {

class KarlinAltschul {
 public:
  /// Nothing if the scoring has no published parameters.
  static std::optional<KarlinAltschul> of(const SchemeOptions& scoring);

  double bit_score(int score) const;

  /// For proteins, with the finite-size correction of Park, Sheetlin, Ma, Madden and Spouge, as in
  /// blastp. That needs the length of the target; zero assumes one.
  double evalue(int score, double query_length, double database_length, double target_length) const;

  /// The E-value for each residue of the database. Both lengths must be at least 1. It falls as the
  /// score rises, and the score need not be whole.
  double rate(double score, double query_length, double target_length) const;

  /// A lower bound on rate() for any pair that scores at most `score`, and whose query, or else
  /// whose target, has this length. It does not rise with the score.
  double least_rate(int score, double length, bool of_query) const;

  /// For proteins: the matrix's lambda without gaps, and its relative entropy in nats.
  double ungapped_lambda() const;
  double ungapped_entropy() const;

  /// A row of the published table.
  struct Parameters;

 private:
  KarlinAltschul(const Parameters* row, const Parameters* ungapped, int multiple)
      : row_(row), ungapped_(ungapped), multiple_(multiple) {}

  bool is_protein() const;
  /// The score that the statistics are taken at.
  double counted(double score) const;
  /// The expected number of alignments with this score for each cell of the search space.
  double density(double score) const;

  const Parameters* row_;
  const Parameters* ungapped_;
  int multiple_;  // the scoring is the row's, with every score and cost multiplied by this
};

}  // namespace akin
