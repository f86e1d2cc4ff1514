// Scans rows by their coarse forms first, and by their codes only where those leave them a chance.
// A row that has no form, or one under an older projection, is scanned by its codes at once.
#pragma once

#include "src/core/dense/block_scan.h"
#include "src/core/ivf/inverted_file.h"

namespace akin {

class Sieve {
 public:
  /// For each query, as BlockScan gives them.
  using Found = std::vector<std::vector<Candidate>>;

  Sieve(kernels::Device& device, SegmentReader& reader, const InvertedFile& file,
        std::span<const Query> queries, SearchResults& totals);

  static bool can_use_forms(const kernels::Device& device, const InvertedFile& file) {
    return file.axes() && device.scans_nibbles();
  }
  bool uses_forms() const { return coarse_.has_value(); }

  /// By the codes alone.
  Found scan_codes(std::span<Visit> visits) { return fine_.run(visits, totals_); }
  /// By the codes of the rows that the forms do not put past the limit. It loses no row that is
  /// truly within that. The visits are used up.
  Found sift(std::span<Visit> visits);
  /// By bounds from the forms that nearly always hold, and are much tighter. It must use forms. The
  /// visits are used up.
  Found estimate(std::span<Visit> visits);

  /// Adds the rows to those that a visit wants.
  static void add_rows(std::span<const Candidate> rows, Visit& visit);

 private:
  /// Moves the ranges that have forms from each visit to a new one.
  std::vector<Visit> take_those_with_forms(std::span<Visit> visits) const;
  /// For each visit, whether its forms would spare more than they cost.
  std::vector<bool> are_worth_sifting(std::span<const Visit> visits);

  const InvertedFile& file_;
  SearchResults& totals_;
  BlockScan fine_;
  std::optional<BlockScan> coarse_;
};

}  // namespace akin
