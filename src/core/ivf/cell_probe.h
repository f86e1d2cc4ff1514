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

  /// What each round should select, which may be more than the search wants.
  Selection selection() const;

  /// Adds the rows of the next round, given the best of the earlier ones. False if there is none.
  bool next_round(std::span<const Candidate> best, std::vector<RowRange>& ranges);

 private:
  Evidence weigh(std::span<const Candidate> best);
  uint64_t rows_of(size_t cells) { return cells == 0 ? 0 : ranker_.nearest(cells - 1)->rows_sum; }

  const InvertedFile* file_;
  const Search* search_;
  CellRanker ranker_;
  size_t cells_ = 0;             // that have been read
  std::vector<CellRange> read_;  // in the order of the segments
};

}  // namespace akin
