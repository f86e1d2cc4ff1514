// How two sequences are to be aligned: the arguments of sw_score and its kin, checked.
#pragma once

#include <vector>

#include "src/core/sequence/matrix.h"

namespace akin {

using kernels::Residues;
using kernels::Scoring;

/// With the defaults of the SQL functions.
struct SchemeOptions {
  SchemeOptions(Alphabet of, bool is_local);

  Alphabet alphabet;
  bool local;
  std::string_view matrix;
  int match = 2;
  int mismatch = -3;
  int gap_open;
  int gap_extend;
  std::string_view strand;
  std::string_view free_ends = "none";

  bool operator==(const SchemeOptions&) const = default;
};

/// One strand of a fixed sequence, ready to run down the kernels' rows.
struct Strand {
  Scoring scoring = {};
  std::vector<uint8_t> residues;
  bool reverse = false;

  bool operator==(const Strand&) const = default;

  static void fields(auto& self, auto& visit) { visit(self.scoring, self.residues, self.reverse); }
};

class Scheme {
 public:
  /// Throws for an argument that is out of range.
  explicit Scheme(const SchemeOptions& options);

  Alphabet alphabet() const { return alphabet_; }
  const Scoring& scoring() const { return scoring_; }
  /// Whether each strand is the reverse one; the forward one is first.
  std::span<const bool> strands() const;

  /// Throws for a pair so long that it would take days, or that its score could overflow.
  void check_size(uint64_t query_length, uint64_t target_length) const;

  /// The best of these strands' scores against a target is the query's score.
  std::vector<Strand> strands_of_query(std::string_view query) const;
  /// The same the other way round: their scores against a query, used as the kernels' target.
  std::vector<Strand> strands_of_target(std::string_view target) const;

 private:
  Alphabet alphabet_;
  Scoring scoring_ = {};
  bool forward_ = true;
  bool reverse_ = false;
};

inline std::vector<uint8_t> codes_of(std::string_view sequence) {
  std::vector<uint8_t> codes(sequence.size());
  encode(sequence, codes.data());
  return codes;
}

/// Writes the codes of a sequence, or of its reverse complement.
void encode_strand(std::string_view sequence, bool reverse, uint8_t* codes);

}  // namespace akin
