#include "src/core/ivf/cell_probe.h"

#include <algorithm>
#include <utility>

namespace akin {
namespace {

/// The first round reads this share of what a typical query needs. Few need less, and each further
/// round has a fixed cost.
constexpr double kFirstShare = 0.5;
/// Early results overstate what is needed, so a round multiplies the rows by at most so much.
constexpr double kMostGrowth = 3;
/// Each round finds more, and so asks for a little more. Going past that spares the next.
constexpr double kOvershoot = 1.1;

uint64_t times(double factor, uint64_t rows) {
  return static_cast<uint64_t>(factor * static_cast<double>(rows));
}

std::pair<uint32_t, uint32_t> start_of(const CellRange& range) {
  return {range.rows.segment, range.rows.first};
}

}  // namespace

CellProbe::CellProbe(const InvertedFile& file, SegmentReader& reader, const Query& query,
                     const Search& search)
    : file_(&file), search_(&search), ranker_(file, reader) {
  ranker_.aim(query, CellRanker::kWide);
}

uint32_t CellProbe::wanted() const {
  return std::max(search_->selection.count, Evidence(search_->effort.depth).capacity());
}

void CellProbe::add_rows_read(std::vector<RowRange>& ranges) const {
  for (const CellRange& range : read_) append_range(ranges, range.rows);
}

Evidence CellProbe::weigh(std::span<const Candidate> best) {
  Evidence evidence(search_->effort.depth);
  for (const Candidate& row : best.first(std::min<size_t>(best.size(), evidence.capacity()))) {
    const auto after =
        std::ranges::upper_bound(read_, std::pair(row.segment, row.slot), {}, start_of);
    if (after != read_.begin() && after[-1].rows.segment == row.segment &&
        row.slot < after[-1].rows.last) {
      evidence.add(row.bound, ranker_.rows_in(after[-1].rank + 1));
    } else {
      // It is loose, or else in a cell that only another query of the batch has read.
      const bool is_loose = (*file_)[row.segment].head.section(kRunsSection).bytes == 0;
      evidence.add(row.bound, is_loose ? 0 : ranker_.rows_in(cells_));
    }
  }
  return evidence;
}

void CellProbe::next_round(std::span<const Candidate> best, std::vector<RowRange>& ranges) {
  size_t cells = cells_;
  if (cells == 0) {
    // Too few candidates would stand for the end of the rows.
    cells =
        ranker_.cells_for(std::max<uint64_t>(times(kFirstShare, search_->effort.rows), wanted()));
  } else {
    const Evidence evidence = weigh(best);
    const uint64_t most = times(kMostGrowth, ranker_.rows_in(cells));
    while (ranker_.rows_in(cells) < most &&
           evidence.confidence(ranker_, cells) < search_->effort.confidence)
      ++cells;
    if (cells > cells_) {
      const uint64_t ample = times(kOvershoot, ranker_.rows_in(cells));
      while (ranker_.nearest(cells) && ranker_.rows_in(cells + 1) <= ample) ++cells;
    }
  }
  if (cells == cells_) return;

  const auto known = std::ssize(read_);
  ranker_.add_cells(std::exchange(cells_, cells), cells, read_);
  std::ranges::sort(read_.begin() + known, read_.end(), {}, start_of);
  for (const CellRange& range : std::span(read_).subspan(known)) append_range(ranges, range.rows);
  std::ranges::inplace_merge(read_, read_.begin() + known, {}, start_of);
}

}  // namespace akin
