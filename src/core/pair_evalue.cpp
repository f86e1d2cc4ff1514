#include "src/core/pair_evalue.h"

#include <cmath>

namespace akin {
namespace {

/// An empty sequence counts as one residue, since a search space of none would be significant.
double length_of(std::string_view sequence) {
  return static_cast<double>(std::max<size_t>(sequence.size(), 1));
}

/// Rates near the least normal double have lost digits, and with them their order. They become 0.
double evalue_at_rate(double rate, double database_length) {
  constexpr double kLeastRate = 1e-290;
  return rate < kLeastRate ? 0 : rate * database_length;
}

}  // namespace

double pair_evalue(const Scheme& /*scheme*/, const KarlinAltschul& statistics,
                   std::string_view query, std::string_view target, int raw_score,
                   double database_length, const Sweep& /*sweep*/) {
  return evalue_at_rate(statistics.rate(raw_score, length_of(query), length_of(target)),
                        database_length);
}

EvalueFloor::EvalueFloor(const KarlinAltschul& statistics, double database_length,
                         std::string_view fixed, bool fixed_is_query)
    : statistics_(statistics),
      database_length_(database_length),
      fixed_length_(length_of(fixed)),
      fixed_is_query_(fixed_is_query) {}

double EvalueFloor::at(int raw_score) const {
  // Far more than the rounding errors by which a rate and its bound could change places.
  constexpr double kMargin = 1 - 1e-8;
  const double rate =
      statistics_.least_rate(std::max(raw_score, 0), fixed_length_, fixed_is_query_);
  return evalue_at_rate(rate * kMargin, database_length_);
}

int EvalueFloor::least_score(double evalue) const {
  if (std::isnan(evalue)) return 0;
  if (evalue < 0) return kUnreachable;
  // The floor reaches 0 within a few thousand matches, so the doubling ends.
  int low = 0;
  int high = 64;
  for (; at(high) > evalue; high *= 2) low = high + 1;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (at(middle) <= evalue) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

}  // namespace akin
