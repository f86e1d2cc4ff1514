#include "src/core/sequence/aligner.h"

#include <bit>
#include <utility>

#include "kernels/cpu/align/striped.h"

namespace akin {
namespace {

/// Kept for the next alignment, since fresh pages would cost as much as filling them.
kernels::cpu::Cells& leaf_cells() {
  static thread_local kernels::cpu::Cells cells;
  return cells;
}

/// Walks back from an end, through ever smaller tiles, to the alignment's start.
class Traceback {
 public:
  /// `leaf_is_swept` says that the matrix is one leaf, which leaf_cells() holds already.
  Traceback(const Problem& problem, Alphabet alphabet, bool leaf_is_swept)
      : problem_(problem), alphabet_(alphabet), leaf_is_swept_(leaf_is_swept) {}

  Alignment run(const Grid& whole) {
    const Scoring& scoring = problem_.scoring;
    end_ = whole.end();
    row_ = end_.row;
    column_ = end_.column;
    state_ = scoring.local ? kSeeking : kAtCell;
    walk(whole, {});
    if (!scoring.free_query) columns_.append(std::exchange(row_, 0), 'I');
    if (!scoring.free_target) columns_.append(std::exchange(column_, 0), 'D');
    std::ranges::reverse(columns_);
    return {end_.score, {row_, end_.row}, {column_, end_.column}, false, std::move(columns_)};
  }

 private:
  enum State { kSeeking, kAtCell, kInDeletion, kInInsertion, kDone };

  bool is_in(const Region& region) const {
    return state_ != kDone && row_ > region.row && column_ > region.column;
  }

  void walk(const Grid& grid, const Region& region) {
    if (state_ == kSeeking) row_ = grid.end().row;
    while (is_in(region)) {
      const Patch patch = grid.patch_up_to(row_, column_);
      if (std::max(patch.region.rows(), patch.region.columns()) <= kLeafSide) {
        walk_cells(patch);
      } else {
        walk(Grid(problem_, &patch, Grid::kTraceback), patch.region);
      }
    }
  }

  void walk_cells(const Patch& patch) {
    kernels::cpu::Cells& cells = leaf_cells();
    const Scoring& scoring = problem_.scoring;
    const Region& region = patch.region;
    if (!leaf_is_swept_) kernels::cpu::sweep_block(scoring, Patch(patch).tile(problem_), &cells);
    const auto score_at = [&](uint32_t row, uint32_t column) {
      row -= region.row;
      column -= region.column;
      if (row == 0) return column == 0 ? patch.corner : patch.top[column - 1].score;
      return column == 0 ? patch.left[row - 1].score : cells.score(row - 1, column - 1);
    };

    if (state_ == kSeeking) {
      for (row_ = region.row + 1; row_ < region.last_row && score_at(row_, column_) != end_.score;)
        ++row_;
      end_.row = row_;
      state_ = kAtCell;
    }
    while (is_in(region)) {
      if (state_ != kAtCell) {
        columns_ += state_ == kInDeletion ? 'D' : 'I';
        --(state_ == kInDeletion ? column_ : row_);
        if (score_at(row_, column_) - scoring.first_gap() == gap_) state_ = kAtCell;
        gap_ += scoring.gap_extend;
        continue;
      }
      const uint8_t a = problem_.query[row_ - 1];
      const uint8_t b = problem_.target[column_ - 1];
      const int32_t score = score_at(row_, column_);
      if (scoring.local && score == 0) {
        state_ = kDone;
      } else if (score == score_at(row_ - 1, column_ - 1) + scoring.matrix[a][b]) {
        columns_ += is_identity(a, b) ? '=' : 'X';
        --row_;
        --column_;
      } else {
        const int32_t deletion = cells.deletion(row_ - region.row - 1, column_ - region.column - 1);
        state_ = score == deletion ? kInDeletion : kInInsertion;
        gap_ = score;
      }
    }
  }

  /// Two ambiguous bases are not known to be the same one.
  bool is_identity(uint8_t a, uint8_t b) const {
    if (alphabet_ == Alphabet::kProtein) return a == b;
    return bases_of(a) == bases_of(b) && std::has_single_bit(bases_of(a));
  }

  const Problem& problem_;
  Alphabet alphabet_;
  bool leaf_is_swept_;
  End end_ = {};
  uint32_t row_ = 0;
  uint32_t column_ = 0;
  State state_ = kAtCell;
  int32_t gap_ = 0;  // the score of the gap that is being followed, at the current cell
  std::string columns_;
};

/// Sweeps each strand, and returns what `use` makes of the best one.
template <class Use>
auto with_best_strand(const Scheme& scheme, std::string_view query, std::string_view target,
                      const Sweep& sweep, Grid::Purpose purpose, Use use) {
  scheme.check_size(query.size(), target.size());
  const std::vector<uint8_t> codes = codes_of(target);
  const std::vector<Strand> strands = scheme.strands_of_query(query);
  const Strand* best = nullptr;
  std::optional<Grid> best_grid;
  for (const Strand& strand : strands) {
    Grid grid({strand.scoring, strand.residues, codes, sweep}, nullptr, purpose);
    if (best_grid && grid.end().score <= best_grid->end().score) continue;
    best = &strand;
    best_grid.emplace(std::move(grid));
  }
  return use(Problem{best->scoring, best->residues, codes, sweep}, *best_grid, best->reverse);
}

}  // namespace

std::string Alignment::cigar() const {
  std::string text;
  for (size_t first = 0; first < columns.size();) {
    const size_t end = std::min(columns.find_first_not_of(columns[first], first), columns.size());
    text += std::to_string(end - first) + columns[first];
    first = end;
  }
  return text;
}

int32_t alignment_score(const Scheme& scheme, std::string_view query, std::string_view target,
                        const Sweep& sweep) {
  return with_best_strand(scheme, query, target, sweep, Grid::kScore,
                          [](const Problem& /*problem*/, const Grid& grid, bool /*reverse*/) {
                            return grid.end().score;
                          });
}

Alignment align(const Scheme& scheme, std::string_view query, std::string_view target,
                const Sweep& sweep) {
  // The sweep that finds the end of a small pair can keep its cells for the traceback.
  const bool one_leaf = std::max(query.size(), target.size()) <= kLeafSide;
  const Sweep keeping = [](const Scoring& scoring, const kernels::Tile& tile) {
    return kernels::cpu::sweep_block(scoring, tile, &leaf_cells());
  };
  const auto trace = [&](const Problem& problem, const Grid& grid, bool reverse) {
    Alignment alignment =
        Traceback(problem, scheme.alphabet(), one_leaf && reverse == scheme.strands().back())
            .run(grid);
    alignment.reverse = reverse;
    const auto length = static_cast<uint32_t>(query.size());
    if (reverse) alignment.query = {length - alignment.query.end, length - alignment.query.begin};
    return alignment;
  };
  return with_best_strand(scheme, query, target, one_leaf ? keeping : sweep, Grid::kTraceback,
                          trace);
}

}  // namespace akin
