#include "src/core/sequence/scheme.h"

#include <array>

#include "src/core/error.h"

namespace akin {
namespace {

// With these, the score of two indexed sequences is exact as a float.
constexpr int kMaxGapOpen = 10000;
constexpr int kMaxGapExtend = 127;
constexpr uint64_t kMaxCells = 100'000'000'000'000;

/// The position of `value` among the choices.
size_t choose(const char* argument, std::string_view value, std::array<const char*, 3> choices) {
  for (size_t i = 0; i < choices.size(); ++i) {
    if (equal_ignoring_case(value, choices[i])) return i;
  }
  throw Error(Error::kBadParameter, std::string(argument) + " must be '" + choices[0] + "', '" +
                                        choices[1] + "' or '" + choices[2] + "'");
}

}  // namespace

SchemeOptions::SchemeOptions(Alphabet of, bool is_local)
    : alphabet(of),
      local(is_local),
      matrix(of == Alphabet::kProtein ? "BLOSUM62" : "none"),
      gap_open(of == Alphabet::kProtein ? 11 : 5),
      gap_extend(of == Alphabet::kProtein ? 1 : 2),
      strand(of == Alphabet::kNucleotide && local ? "both" : "forward") {}

Scheme::Scheme(const SchemeOptions& options) : alphabet_(options.alphabet) {
  if (options.gap_open < 0 || options.gap_open > kMaxGapOpen || options.gap_extend < 0 ||
      options.gap_extend > kMaxGapExtend || options.gap_open + options.gap_extend == 0) {
    throw Error(Error::kBadParameter,
                "gap_open must be from 0 to 10000 and gap_extend from 0 to 127, not both 0",
                "They are costs: a gap of k residues scores -(gap_open + k * gap_extend).");
  }
  set_matrix(scoring_, options.alphabet, options.matrix, options.match, options.mismatch);
  const size_t free_ends = choose("free_ends", options.free_ends, {"none", "target", "both"});
  scoring_.gap_open = options.gap_open;
  scoring_.gap_extend = options.gap_extend;
  scoring_.local = options.local;
  scoring_.free_target = options.local || free_ends >= 1;
  scoring_.free_query = options.local || free_ends == 2;
  const size_t strand = choose("strand", options.strand, {"both", "forward", "reverse"});
  forward_ = strand != 2;
  reverse_ = strand != 1;
}

std::span<const bool> Scheme::strands() const {
  static constexpr bool kBoth[] = {false, true};
  return {kBoth + (forward_ ? 0 : 1), kBoth + (reverse_ ? 2 : 1)};
}

void Scheme::check_size(uint64_t query_length, uint64_t target_length) const {
  if (query_length * target_length > kMaxCells) {
    throw Error(Error::kPastLimit, "the sequences are too long to align",
                "The product of their lengths cannot exceed 10^14.");
  }
  const uint64_t shorter = std::min(query_length, target_length);
  const uint64_t gapped =
      (scoring_.free_query ? 0 : query_length) + (scoring_.free_target ? 0 : target_length);
  if (std::max(shorter * scoring_.best_match, gapped * scoring_.gap_extend) > kernels::kMaxScore) {
    throw Error(Error::kPastLimit, "the sequences are too long to align under this scoring",
                "A score could lie beyond 10^9, either side of zero.");
  }
}

void encode_strand(std::string_view sequence, bool reverse, uint8_t* codes) {
  if (!reverse) return encode(sequence, codes);
  std::transform(sequence.rbegin(), sequence.rend(), codes,
                 [](char letter) { return complement_code(letter_code(letter)); });
}

std::vector<Strand> Scheme::strands_of_query(std::string_view query) const {
  std::vector<Strand> result;
  for (const bool reverse : strands()) {
    result.push_back({scoring_, std::vector<uint8_t>(query.size()), reverse});
    encode_strand(query, reverse, result.back().residues.data());
  }
  return result;
}

// Reversing both sequences changes no score. So for the reverse strand the target is reversed in
// place of the query, and the matrix complements the query's letters.
std::vector<Strand> Scheme::strands_of_target(std::string_view target) const {
  std::vector<Strand> result;
  for (const bool reverse : strands()) {
    Strand& strand =
        result.emplace_back(Strand{scoring_, std::vector<uint8_t>(target.size()), reverse});
    encode(target, strand.residues.data());
    if (reverse) std::ranges::reverse(strand.residues);
    std::swap(strand.scoring.free_query, strand.scoring.free_target);
    for (uint8_t a = 0; a < kernels::kLetters; ++a) {
      for (uint8_t b = 0; b < kernels::kLetters; ++b) {
        strand.scoring.matrix[b][a] = scoring_.matrix[reverse ? complement_code(a) : a][b];
      }
    }
  }
  return result;
}

}  // namespace akin
