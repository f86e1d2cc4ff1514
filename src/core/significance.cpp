#include "src/core/significance.h"

#include <cmath>
#include <numbers>

namespace akin {
namespace {

/// With no target length, it is the query's, since strong hits tend to be that long, but at least
/// that of a typical protein.
constexpr double kTypicalProtein = 350;

struct Parameters {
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

constexpr Parameters kPublished[] = {
#include "src/core/significance.inc"
};

const Parameters* find_parameters(const SchemeOptions& scoring, int gap_open, int gap_extend) {
  const bool protein = scoring.alphabet == Alphabet::kProtein;
  const auto* found = std::ranges::find_if(kPublished, [&](const Parameters& row) {
    return row.gap_open == gap_open && row.gap_extend == gap_extend &&
           row.match == (protein ? 0 : scoring.match) &&
           row.mismatch == (protein ? 0 : scoring.mismatch) &&
           equal_ignoring_case(row.matrix, scoring.matrix);
  });
  return found != std::end(kPublished) ? found : nullptr;
}

/// How many starting points leave room for an alignment, and the chance that there is any.
struct Room {
  Room(double length, double needed, double variance) {
    const double deviation = std::sqrt(variance);
    const double z = (length - needed) / deviation;
    chance = std::erfc(-z / std::numbers::sqrt2) / 2;
    starts = (length - needed) * chance +
             deviation * std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  }

  double chance;
  double starts;
};

double usable_area(const Parameters& gapped, const Parameters& ungapped, int score, double rows,
                   double columns) {
  const auto at_score = [&](double Parameters::*slope) {
    return gapped.*slope * score +
           2 * (gapped.gap_open + gapped.gap_extend) * (ungapped.*slope - gapped.*slope);
  };
  const auto spread = [&](double Parameters::*slope) {
    return std::max(at_score(slope), 2 * gapped.*slope / gapped.lambda);
  };
  const Room down(rows, at_score(&Parameters::mean), spread(&Parameters::variance));
  const Room across(columns, at_score(&Parameters::mean), spread(&Parameters::variance));
  return down.starts * across.starts +
         spread(&Parameters::covariance) * down.chance * across.chance;
}

}  // namespace

std::optional<double> bit_score(const SchemeOptions& scoring, int score) {
  const Parameters* row = find_parameters(scoring, scoring.gap_open, scoring.gap_extend);
  if (row == nullptr) return std::nullopt;
  return (row->lambda * score - std::log(row->k)) / std::numbers::ln2;
}

std::optional<double> evalue(const SchemeOptions& scoring, int score, double query_length,
                             double database_length, double target_length) {
  const Parameters* row = find_parameters(scoring, scoring.gap_open, scoring.gap_extend);
  if (row == nullptr) return std::nullopt;
  if (query_length == 0 || database_length == 0) return 0;
  double area = query_length * database_length;
  if (scoring.alphabet == Alphabet::kProtein) {
    if (target_length == 0) {
      target_length = std::min(database_length, std::max(query_length, kTypicalProtein));
    }
    area = usable_area(*row, *find_parameters(scoring, 0, 0), score, query_length, target_length) *
           database_length / target_length;
  } else if (row->match == 2) {
    score -= score & 1;  // these parameters hold for even scores only
  }
  return row->k * area * std::exp(-row->lambda * score);
}

}  // namespace akin
