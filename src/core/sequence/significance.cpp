#include "src/core/sequence/significance.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "src/core/sequence/portable_math.h"

namespace akin {

struct KarlinAltschul::Parameters {
  std::string_view matrix;
  int match;
  int mismatch;
  int gap_open;
  int gap_extend;
  double lambda;
  double k;
  // How the length that an alignment needs grows with its score: the mean, the variance, and the
  // covariance between the two sequences.
  double mean = 0;
  double variance = 0;
  double covariance = 0;
};

namespace {

using Parameters = KarlinAltschul::Parameters;

/// With no target length, it is the query's, since strong hits tend to be that long, but at least
/// that of a typical protein.
constexpr double kTypicalProtein = 350;

constexpr Parameters kPublished[] = {
#include "src/core/sequence/significance.inc"
};

/// The parameters of nucleotide alignment without gaps, between evenly frequent bases. blastn also
/// uses them for gap costs that its table lacks, if both are at least the ones here.
constexpr Parameters kUngappedNucleotides[] = {
    {"none", 1, -5, 3, 3, 1.385559, 0.746509},  {"none", 1, -4, 2, 2, 1.383325, 0.738150},
    {"none", 2, -7, 4, 4, 0.690146, 0.547902},  {"none", 1, -3, 2, 2, 1.374063, 0.710603},
    {"none", 2, -5, 4, 4, 0.680505, 0.515163},  {"none", 1, -2, 2, 2, 1.332706, 0.620991},
    {"none", 2, -3, 6, 4, 0.633731, 0.408145},  {"none", 3, -4, 6, 3, 0.409600, 0.340012},
    {"none", 1, -1, 4, 2, 1.098612, 0.333333},  {"none", 3, -2, 5, 5, 0.271179, 0.130436},
    {"none", 4, -5, 12, 8, 0.301052, 0.306264}, {"none", 5, -4, 25, 10, 0.191529, 0.175787},
};

/// The finite-size correction at one score: the part of a pair's search space in which an alignment
/// with that score has room to start.
class UsableArea {
 public:
  /// How many starting points in one sequence leave room, and the chance that there is any.
  struct Side {
    double starts;
    double chance;
  };

  UsableArea(const Parameters& gapped, const Parameters& ungapped, double score) {
    const auto at_score = [&](double Parameters::* slope) {
      return gapped.*slope * score +
             2 * (gapped.gap_open + gapped.gap_extend) * (ungapped.*slope - gapped.*slope);
    };
    const auto spread = [&](double Parameters::* slope) {
      return std::max(at_score(slope), 2 * gapped.*slope / gapped.lambda);
    };
    needed_ = at_score(&Parameters::mean);
    deviation_ = std::sqrt(spread(&Parameters::variance));
    covariance_ = spread(&Parameters::covariance);
  }

  Side side(double length) const {
    const double z = (length - needed_) / deviation_;
    const double chance = portable::erfc(-z / std::numbers::sqrt2) / 2;
    const double height =
        portable::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    return {(length - needed_) * chance + deviation_ * height, chance};
  }

  /// It grows with each side's length.
  double of(const Side& a, const Side& b) const {
    return a.starts * b.starts + covariance_ * a.chance * b.chance;
  }

  /// A lower bound on the area for each residue of the target, whatever the target's length.
  double least_for_each_residue(const Side& query) const {
    // Lengths are taken in ranges of this ratio, which is also how far below the true minimum the
    // result can be. A fifth is less than one point of score.
    constexpr double kStep = 1.2;
    double least = std::numeric_limits<double>::infinity();
    for (double length = 1;; length *= kStep) {
      // A target has at least length - needed_ starts, so no longer one can be below this.
      const double beyond = query.starts * std::min(1.0, 1 - needed_ / length) / kStep;
      if (beyond >= least) return least;
      if (length > kernels::kMaxScore) return beyond;
      least = std::min(least, of(query, side(length)) / (length * kStep));
    }
  }

 private:
  double needed_;
  double deviation_;
  double covariance_;
};

}  // namespace

std::optional<KarlinAltschul> KarlinAltschul::of(const SchemeOptions& scoring) {
  const bool protein = scoring.alphabet == Alphabet::kProtein;
  const int64_t match = protein ? 0 : scoring.match;
  const int64_t mismatch = protein ? 0 : scoring.mismatch;
  const int64_t multiple = protein ? 1 : std::gcd(match, mismatch);
  const auto find = [&](std::span<const Parameters> table, auto has_gaps) -> const Parameters* {
    const auto found = std::ranges::find_if(table, [&](const Parameters& row) {
      return has_gaps(row.gap_open * multiple, row.gap_extend * multiple) &&
             row.match * multiple == match && row.mismatch * multiple == mismatch &&
             equal_ignoring_case(row.matrix, scoring.matrix);
    });
    return found != table.end() ? &*found : nullptr;
  };
  if (multiple == 0 || (scoring.gap_open == 0 && scoring.gap_extend == 0)) return std::nullopt;

  const Parameters* row = find(kPublished, [&](int64_t open, int64_t extend) {
    return open == scoring.gap_open && extend == scoring.gap_extend;
  });
  const Parameters* ungapped =
      protein ? find(kPublished, [](int64_t open, int64_t extend) { return open + extend == 0; })
              : find(kUngappedNucleotides, [&](int64_t open, int64_t extend) {
                  return open <= scoring.gap_open && extend <= scoring.gap_extend;
                });
  if (row == nullptr && !protein) row = ungapped;
  if (row == nullptr) return std::nullopt;
  return KarlinAltschul(row, ungapped, static_cast<int>(multiple));
}

bool KarlinAltschul::is_protein() const {
  return row_->match == 0;
}

double KarlinAltschul::ungapped_lambda() const {
  return ungapped_->lambda;
}

double KarlinAltschul::ungapped_entropy() const {
  return ungapped_->lambda / ungapped_->mean;
}

double KarlinAltschul::bit_score(int score) const {
  return (row_->lambda / multiple_ * score - portable::log(row_->k)) / std::numbers::ln2;
}

double KarlinAltschul::counted(double score) const {
  // blastn takes the parameters of +2/-3, +2/-5, +2/-7 and +3/-4 to hold for even scores only.
  const bool even_only = row_->match == 2 || (row_->match == 3 && row_->mismatch == -4);
  return even_only ? 2 * std::floor(score / 2) : score;
}

double KarlinAltschul::density(double score) const {
  return row_->k * portable::exp(-row_->lambda / multiple_ * counted(score));
}

double KarlinAltschul::rate(double score, double query_length, double target_length) const {
  if (!is_protein()) return query_length * density(score);
  const UsableArea area(*row_, *ungapped_, score);
  return area.of(area.side(query_length), area.side(target_length)) / target_length *
         density(score);
}

double KarlinAltschul::evalue(int score, double query_length, double database_length,
                              double target_length) const {
  if (query_length == 0 || database_length == 0) return 0;
  if (target_length == 0) {
    target_length = std::min(database_length, std::max(query_length, kTypicalProtein));
  }
  return rate(score, query_length, target_length) * database_length;
}

double KarlinAltschul::least_rate(int score, double length, bool of_query) const {
  if (is_protein()) {
    if (!of_query) return rate(score, 1, length);
    const UsableArea area(*row_, *ungapped_, score);
    return area.least_for_each_residue(area.side(length)) * density(score);
  }
  if (of_query) return rate(score, length, 1);
  // A query has a base for each match that its score needs, so the product of its length and the
  // density falls with the score, once that is past the first few matches.
  const int match = row_->match * multiple_;
  const double bases = std::max(1.0, counted(score) / match);
  return std::min(rate(std::min(score, match), 1, length), rate(score, bases, length));
}

}  // namespace akin
