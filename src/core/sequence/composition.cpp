// With compositions p and q, and scores s, the pair frequencies that are sought have the form
//
//   f[i][j] = p[i] * q[j] * row[i] * column[j] * exp(slope * s[i][j]).
//
// Sinkhorn's iteration finds the factors that give f the marginals p and q, and the slope sets its
// relative entropy. The adjusted scores are log(f[i][j] / (p[i] * q[j])) / lambda.

#include "src/core/sequence/composition.h"

#include <cmath>
#include <numeric>

#include "src/core/sequence/amino_acids.h"
#include "src/core/sequence/portable_math.h"

namespace akin {
namespace {

using Vector = std::array<double, kAminoAcids>;
using Matrix = std::array<Vector, kAminoAcids>;

/// The frequencies of Robinson and Robinson (1991), on which BLAST's statistics rest.
constexpr Vector kBackground = {0.07805, 0.01925, 0.05364, 0.06295, 0.03856, 0.07377, 0.02199,
                                0.05142, 0.05744, 0.09019, 0.02243, 0.04487, 0.05203, 0.04264,
                                0.05129, 0.07120, 0.05841, 0.06441, 0.01330, 0.03216};
/// As in blastp, a composition is that of the sequence and this many residues of the background.
constexpr double kPseudocounts = 20;
/// blastp adjusts BLOSUM62 to 0.44 nats, from 0.4012. Other matrices gain in the same proportion.
constexpr double kEntropyGain = 0.44 / 0.4012;
/// A composition can be too narrow to reach the entropy at any slope. The scores are log-odds at
/// every slope, so it may stop at this many times the matrix's own.
constexpr double kSteepest = 2;
/// The slope and the factors are final once they move by less than this share, which is a tenth of
/// the error of rounding the scores.
constexpr double kTolerance = 0.004;
/// Ordinary compositions need a few rounds of each iteration. This bounds the time for the rest.
constexpr int kMostRounds = 30;
/// Keeps the score of any pair that may be aligned within kMaxScore.
constexpr int kLargestEntry = 99;

Vector composition_of(Residues protein) {
  std::array<uint32_t, kAminoAcids + 1> counts = {};
  for (const uint8_t code : protein) ++counts[kAminoAcidOfCode[code]];
  const double total = static_cast<double>(protein.size() - counts[kAminoAcids]) + kPseudocounts;
  Vector shares;
  for (size_t i = 0; i < kAminoAcids; ++i) {
    shares[i] = (counts[i] + kPseudocounts * kBackground[i]) / total;
  }
  return shares;
}

/// The sum of a matrix's rows, each weighted by its share and its factor.
Vector sum_of_rows(const Matrix& matrix, const Vector& shares, const Vector& factors) {
  Vector sum = {};
  for (size_t i = 0; i < kAminoAcids; ++i) {
    for (size_t j = 0; j < kAminoAcids; ++j) sum[j] += shares[i] * factors[i] * matrix[i][j];
  }
  return sum;
}

/// The pair frequencies, in the form above. The matrices that have statistics are symmetric.
class PairFrequencies {
 public:
  PairFrequencies(const Scoring& scoring, Residues query, Residues target)
      : query_(composition_of(query)), target_(composition_of(target)) {
    for (size_t i = 0; i < kAminoAcids; ++i) {
      for (size_t j = 0; j < kAminoAcids; ++j) {
        const int8_t score = scoring.matrix[code_of(i)][code_of(j)];
        scores_[i][j] = score;
        lowest_ = std::min(lowest_, score);
        highest_ = std::max(highest_, score);
      }
    }
    rows_.fill(1);
    columns_.fill(1);
  }

  static uint8_t code_of(size_t amino_acid) { return letter_code(kAminoAcidLetters[amino_acid]); }

  /// Fits the marginals at this slope, and returns the relative entropy.
  double fit(double slope) {
    slope_ = slope;
    std::array<double, UINT8_MAX + 1> powers;  // NOLINT(*-member-init): those in use are set next
    powers[0] = portable::exp(slope * lowest_);
    const double base = portable::exp(slope);
    for (int i = 0; i < highest_ - lowest_; ++i) powers[i + 1] = powers[i] * base;
    Matrix odds;
    Matrix scored_odds;
    for (size_t i = 0; i < kAminoAcids; ++i) {
      for (size_t j = 0; j < kAminoAcids; ++j) {
        odds[i][j] = powers[scores_[i][j] - lowest_];
        scored_odds[i][j] = odds[i][j] * scores_[i][j];
      }
    }

    for (int round = 0; round < kMostRounds; ++round) {
      const double change = rescale(rows_, sum_of_rows(odds, target_, columns_));
      rescale(columns_, sum_of_rows(odds, query_, rows_));
      if (change < kTolerance) break;
    }

    const Vector scored = sum_of_rows(scored_odds, query_, rows_);
    double entropy = 0;
    for (size_t i = 0; i < kAminoAcids; ++i) {
      log_rows_[i] = portable::log(rows_[i]);
      log_columns_[i] = portable::log(columns_[i]);
      entropy += query_[i] * log_rows_[i] +
                 target_[i] * (log_columns_[i] + slope * columns_[i] * scored[i]);
    }
    return entropy;
  }

  double log_odds(size_t i, size_t j) const {
    return slope_ * scores_[i][j] + log_rows_[i] + log_columns_[j];
  }

 private:
  /// Sets each factor to the inverse of its sum, and returns the largest relative change.
  static double rescale(Vector& factors, const Vector& sums) {
    double change = 0;
    for (size_t i = 0; i < kAminoAcids; ++i) {
      change = std::max(change, std::abs(factors[i] * sums[i] - 1));
      factors[i] = 1 / sums[i];
    }
    return change;
  }

  Vector query_;
  Vector target_;
  std::array<std::array<int8_t, kAminoAcids>, kAminoAcids> scores_ = {};
  int8_t lowest_ = 0;
  int8_t highest_ = 0;
  double slope_ = 0;
  Vector rows_ = {};
  Vector columns_ = {};
  Vector log_rows_ = {};
  Vector log_columns_ = {};
};

}  // namespace

Scoring adjust_for_composition(const Scoring& scoring, const KarlinAltschul& statistics,
                               Residues query, Residues target) {
  const double lambda = statistics.ungapped_lambda();
  const double wanted = statistics.ungapped_entropy() * kEntropyGain;
  PairFrequencies frequencies(scoring, query, target);
  double slope = lambda;
  for (int round = 0; round < kMostRounds; ++round) {
    // The entropy grows about as the square of the slope.
    const double entropy = std::max(frequencies.fit(slope), wanted / (kSteepest * kSteepest));
    const double next = std::min(slope * std::sqrt(wanted / entropy), kSteepest * lambda);
    if (std::abs(next / slope - 1) < kTolerance) break;
    slope = next;
  }

  const auto entry = [](int parts) {
    return static_cast<int8_t>(std::clamp<int>(parts, INT8_MIN, kLargestEntry));
  };
  Scoring adjusted = scoring;
  adjusted.gap_open *= kAdjustedScale;
  adjusted.gap_extend *= kAdjustedScale;
  for (auto& row : adjusted.matrix) {
    for (int8_t& score : row) score = entry(score * kAdjustedScale);
  }
  for (size_t i = 0; i < kAminoAcids; ++i) {
    for (size_t j = 0; j < kAminoAcids; ++j) {
      const double parts = frequencies.log_odds(i, j) * (kAdjustedScale / lambda);
      adjusted.matrix[PairFrequencies::code_of(i)][PairFrequencies::code_of(j)] =
          entry(static_cast<int>(std::floor(parts + 0.5)));
    }
  }
  adjusted.best_match = 0;
  for (const auto& row : adjusted.matrix) {
    adjusted.best_match = std::max<int32_t>(adjusted.best_match, std::ranges::max(row));
  }
  return adjusted;
}

}  // namespace akin
