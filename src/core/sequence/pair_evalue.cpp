#include "src/core/sequence/pair_evalue.h"

#include <bit>
#include <cmath>

#include "src/core/sequence/composition.h"

namespace akin {
namespace {

/// A pair is left uncorrected if its raw E-value would be this much in a database of its target
/// alone. It is then significant in no database, and most unrelated pairs need no second alignment.
constexpr double kInsignificant = 0.05;

/// An empty sequence counts as one residue, since a search space of none would be significant.
double length_of(std::string_view sequence) {
  return static_cast<double>(std::max<size_t>(sequence.size(), 1));
}

/// Rates near the least normal double have lost digits, and with them their order. They become 0.
double evalue_at_rate(double rate, double database_length) {
  constexpr double kLeastRate = 1e-290;
  return rate < kLeastRate ? 0 : rate * database_length;
}

int32_t local_score(const Scoring& scoring, Residues query, Residues target, const Sweep& sweep) {
  return Grid({scoring, query, target, sweep}, nullptr, Grid::kScore).end().score;
}

/// As in blastp, SEG turns parts of the target into X, and the matrix is adjusted to what is left.
/// Scaling the matrix instead, or biasing each residue's scores by its neighbours as DIAMOND and
/// MMseqs2 do, needs the same second alignment, finds fewer relatives and passes more decoys.
double corrected_protein_score(const Scheme& scheme, const KarlinAltschul& statistics,
                               std::string_view query, std::string_view target, const Sweep& sweep,
                               const Pause& pause) {
  const std::vector<uint8_t> query_codes = codes_of(query);
  std::vector<uint8_t> target_codes = codes_of(target);
  const std::vector<bool> masked = seg_mask(target_codes, pause);
  for (size_t i = 0; i < masked.size(); ++i) {
    if (masked[i]) target_codes[i] = letter_code('X');
  }
  const Scoring adjusted =
      adjust_for_composition(scheme.scoring(), statistics, query_codes, target_codes);
  return static_cast<double>(local_score(adjusted, query_codes, target_codes, sweep)) /
         kAdjustedScale;
}

/// blastn starts no alignment in what DUST masks of the query, but extends alignments through it.
/// To the same effect, a masked base here earns nothing for a match, and pays for a mismatch.
int32_t corrected_nucleotide_score(const Scheme& scheme, std::string_view query,
                                   std::string_view target, int raw_score, const Sweep& sweep,
                                   const Pause& pause) {
  const std::vector<bool> masked = dust_mask(codes_of(query), pause);
  if (std::ranges::find(masked, true) == masked.end()) return raw_score;

  // The four masked bases take the codes that follow those of the letters.
  const auto masked_code = [](uint8_t code) {
    return static_cast<uint8_t>(letter_code('*') + 1 + std::countr_zero(bases_of(code)));
  };
  const std::vector<uint8_t> target_codes = codes_of(target);
  int32_t best = 0;
  for (Strand& strand : scheme.strands_of_query(query)) {
    for (const char base : {'A', 'C', 'G', 'T'}) {
      std::ranges::transform(strand.scoring.matrix[letter_code(base)],
                             strand.scoring.matrix[masked_code(letter_code(base))],
                             [](int8_t score) { return std::min<int8_t>(score, 0); });
    }
    for (size_t i = 0; i < masked.size(); ++i) {
      uint8_t& code = strand.residues[strand.reverse ? masked.size() - 1 - i : i];
      if (masked[i]) code = masked_code(code);
    }
    best = std::max(best, local_score(strand.scoring, strand.residues, target_codes, sweep));
  }
  return best;
}

}  // namespace

double pair_evalue(const Scheme& scheme, const KarlinAltschul& statistics, std::string_view query,
                   std::string_view target, int raw_score, double database_length,
                   const Sweep& sweep, const Pause& pause) {
  const auto rate_at = [&](double score) {
    return statistics.rate(score, length_of(query), length_of(target));
  };
  double rate = rate_at(raw_score);
  if (rate * length_of(target) < kInsignificant) {
    const double corrected =
        scheme.alphabet() == Alphabet::kProtein
            ? corrected_protein_score(scheme, statistics, query, target, sweep, pause)
            : corrected_nucleotide_score(scheme, query, target, raw_score, sweep, pause);
    if (corrected < raw_score) rate = std::max(rate, rate_at(corrected));
  }
  return evalue_at_rate(rate, database_length);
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
