// One approximate search's way through the cells, in rounds. Each reads as far as the results of
// the last say is needed (stopping_rule.h).
#pragma once

#include "src/core/ivf/stopping_rule.h"
#include "src/core/search.h"

namespace akin {

class CellProbe {
 public:
  /// The query must be covered. The arguments must outlive it.
  CellProbe(const InvertedFile& file, SegmentReader& reader, const Query& query,
            const Search& search);

  /// How many of the best rows it needs to know, which may be more than the search wants.
  uint32_t wanted() const;

  /// Adds the rows of the next round, given the best of the earlier ones. There may be none.
  void next_round(std::span<const Candidate> best, std::vector<RowRange>& ranges);
  /// Adds those of all the rounds.
  void add_rows_read(std::vector<RowRange>& ranges) const;

 private:
  Evidence weigh(std::span<const Candidate> best);

  const InvertedFile* file_;
  const Search* search_;
  CellRanker ranker_;
  size_t cells_ = 0;             // that have been read
  std::vector<CellRange> read_;  // in the order of the segments
};

}  // namespace akin
