#include "src/core/sequence/grid.h"

namespace akin {
namespace {

using kernels::Edge;

constexpr uint64_t kMaxStepRows = 1 << 15;
constexpr uint64_t kMaxStepColumns = 1 << 20;
/// What the edges of one grid may take, unless its sequences are so long that halving them costs
/// more.
constexpr uint64_t kEdgeBytes = uint64_t{32} << 20;

uint32_t step_rows(uint32_t rows) {
  return std::min<uint64_t>(rows, kMaxStepRows);
}

uint32_t step_columns(uint32_t rows) {
  return std::min(kMaxStepCells / step_rows(rows), kMaxStepColumns);
}

/// Smaller tiles mean less to recompute; larger ones take less memory and sweep faster.
uint32_t traceback_side(const Region& region) {
  const uint64_t shorter = std::min(region.rows(), region.columns());
  const uint64_t longer = std::max(region.rows(), region.columns());
  const uint64_t affordable = shorter * longer / (kEdgeBytes / 2 / sizeof(Edge));
  const uint64_t side = std::max({affordable, shorter / 12, longer / 64});
  return side < 2 * kLeafSide ? kLeafSide : std::min(side, (longer + 1) / 2);
}

}  // namespace

Grid::Grid(const Problem& problem, const Patch* within, Purpose purpose)
    : problem_(problem),
      within_(within),
      region_(within != nullptr ? within->region
                                : Region{0, 0, static_cast<uint32_t>(problem.query.size()),
                                         static_cast<uint32_t>(problem.target.size())}) {
  const kernels::Scoring& scoring = problem.scoring;
  end_ = {kernels::kNoScore, 0, 0};
  if (scoring.local) end_.score = 0;
  if (scoring.free_target || region_.last_column == 0) {
    end_.raise({scoring.left(region_.last_row).score, region_.last_row, 0});
  }
  if (scoring.free_query || region_.last_row == 0) {
    end_.raise({scoring.top(region_.last_column).score, 0, region_.last_column});
  }
  if (region_.rows() == 0 || region_.columns() == 0) return;

  tile_rows_ = purpose == kScore ? step_rows(region_.rows()) : traceback_side(region_);
  tile_columns_ = purpose == kScore ? step_columns(region_.rows()) : tile_rows_;
  const uint32_t tiles_down = (region_.rows() - 1) / tile_rows_ + 1;
  tiles_across_ = (region_.columns() - 1) / tile_columns_ + 1;
  tiles_.resize(size_t{tiles_down} * tiles_across_);
  // Along the longer sequence, so that the edges in use are only as long as the shorter.
  const bool wide = region_.columns() >= region_.rows();
  for (size_t i = 0; i < tiles_.size(); ++i) {
    sweep_tile(wide ? i % tiles_down : i / tiles_across_, wide ? i / tiles_down : i % tiles_across_,
               purpose);
  }
}

Edge Grid::outer_top(uint32_t column) const {
  if (within_ == nullptr) return problem_.scoring.top(column);
  return column == region_.column ? Edge{within_->corner, 0}
                                  : within_->top[column - region_.column - 1];
}

Edge Grid::outer_left(uint32_t row) const {
  return within_ == nullptr ? problem_.scoring.left(row) : within_->left[row - region_.row - 1];
}

Patch Grid::patch_up_to(uint32_t row, uint32_t column) const {
  const uint32_t down = (row - 1 - region_.row) / tile_rows_;
  const uint32_t across = (column - 1 - region_.column) / tile_columns_;
  const Inner& inner = tiles_[size_t{down} * tiles_across_ + across];
  const Region region{region_.row + down * tile_rows_, region_.column + across * tile_columns_, row,
                      column};
  Patch patch{region,
              down == 0     ? outer_top(region.column).score
              : across == 0 ? outer_left(region.row).score
                            : inner.corner,
              std::vector<Edge>(region.columns()), std::vector<Edge>(region.rows())};
  for (uint32_t i = 0; i < region.columns(); ++i) {
    patch.top[i] = down == 0 ? outer_top(region.column + i + 1) : inner.top[i];
  }
  for (uint32_t i = 0; i < region.rows(); ++i) {
    patch.left[i] = across == 0 ? outer_left(region.row + i + 1) : inner.left[i];
  }
  return patch;
}

void Grid::sweep_tile(uint32_t down, uint32_t across, Purpose purpose) {
  Patch patch = patch_up_to(
      region_.row + std::min<uint64_t>(region_.rows(), (down + uint64_t{1}) * tile_rows_),
      region_.column +
          std::min<uint64_t>(region_.columns(), (across + uint64_t{1}) * tile_columns_));
  const size_t index = size_t{down} * tiles_across_ + across;
  if (purpose == kScore) tiles_[index] = {};
  const int32_t next_corner = patch.top.back().score;
  const uint32_t rows = patch.region.rows();
  note_ends(patch, kernels::sweep_in_pieces(patch.tile(problem_), step_rows(rows),
                                            step_columns(rows), [this](const kernels::Tile& piece) {
                                              return problem_.sweep(problem_.scoring, piece);
                                            }));
  if (patch.region.last_row < region_.last_row)
    tiles_[index + tiles_across_].top = std::move(patch.top);
  if (patch.region.last_column < region_.last_column) {
    tiles_[index + 1].left = std::move(patch.left);
    tiles_[index + 1].corner = next_corner;
  }
}

void Grid::note_ends(const Patch& swept, const kernels::Peak& peak) {
  const kernels::Scoring& scoring = problem_.scoring;
  const Region& region = swept.region;
  if (scoring.local)
    return end_.raise({peak.score, region.last_row, region.column + peak.column + 1});

  const bool at_bottom = region.last_row == problem_.query.size();
  const bool at_right = region.last_column == problem_.target.size();
  if (at_bottom && at_right)
    end_.raise({swept.top.back().score, region.last_row, region.last_column});
  for (uint32_t i = 0; at_bottom && scoring.free_target && i < region.columns(); ++i) {
    end_.raise({swept.top[i].score, region.last_row, region.column + i + 1});
  }
  for (uint32_t i = 0; at_right && scoring.free_query && i < region.rows(); ++i) {
    end_.raise({swept.left[i].score, region.row + i + 1, region.last_column});
  }
}

}  // namespace akin
