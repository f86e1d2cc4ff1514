// The E-value of a pair of sequences, corrected for composition and low complexity: sw_evalue.
//
// It is never below the E-value of the pair's raw score. A search can therefore find the raw scores
// first, and correct only the pairs whose EvalueFloor passes.
#pragma once

#include "src/core/sequence/aligner.h"
#include "src/core/sequence/low_complexity.h"
#include "src/core/sequence/significance.h"

namespace akin {

/// `raw_score` is the pair's alignment_score() under `scheme`, whose statistics are given. Memory
/// is linear in the lengths, and `sweep` or `pause` may throw to cancel.
double pair_evalue(const Scheme& scheme, const KarlinAltschul& statistics, std::string_view query,
                   std::string_view target, int raw_score, double database_length,
                   const Sweep& sweep, const Pause& pause);

/// What the raw score of a pair says about its pair_evalue(), when one of its sequences is fixed
/// and the other may be any. It keeps no reference to its arguments, and needs no destructor.
class EvalueFloor {
 public:
  static constexpr int kUnreachable = kernels::kMaxScore + 1;

  EvalueFloor(const KarlinAltschul& statistics, double database_length, std::string_view fixed,
              bool fixed_is_query);

  /// No pair whose raw score is at most this has a lower E-value. It does not rise with the score.
  /// For a fixed protein query it takes a few microseconds.
  double at(int raw_score) const;

  /// The lowest raw score at which at() is at most `evalue`, or kUnreachable, which no pair scores.
  /// As in PostgreSQL, NaN is above every number.
  int least_score(double evalue) const;

 private:
  KarlinAltschul statistics_;
  double database_length_;
  double fixed_length_;
  bool fixed_is_query_;
};

}  // namespace akin
