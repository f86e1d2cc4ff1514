// Each lane owns a run of consecutive rows, and a column is one pass down all the runs at once.
// Insertions that cross from one run into the next are found by a prefix scan after the pass, and
// are applied as the next column reads this one. The cost is therefore the same for any input.

#include "kernels/cpu/align/striped.h"

#include <limits>

#include "kernels/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/align/striped.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/align/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {

template <class T>
constexpr int32_t kLowest = sizeof(T) == 2 ? INT16_MIN : kNoScore;

/// Subtraction that may start from kLowest.
template <class T>
HWY_INLINE Vector<T> decay(Vector<T> score, Vector<T> cost) {
  if constexpr (sizeof(T) == 2) {
    return hn::SaturatedSub(score, cost);
  } else {
    return hn::Sub(score, cost);
  }
}

/// Carries each lane's insertion on through the lanes above it, at `cost` a lane.
template <class T, size_t kDistance = 1>
HWY_INLINE Vector<T> carry_up(Vector<T> gaps, int32_t cost) {
  if constexpr (kDistance >= kLanes<T>) {
    return gaps;
  } else {
    const auto carried =
        decay<T>(shift_up<T, kDistance>(gaps, all<T>(kLowest<T>)), all<T>(cost * kDistance));
    // Between unrelated sequences, few gaps outlast even one lane.
    if (kDistance == 1 && hn::AllFalse(hn::ScalableTag<T>(), hn::Gt(carried, gaps))) return gaps;
    return carry_up<T, 2 * kDistance>(hn::Max(gaps, carried), cost);
  }
}

/// The scores of each target letter against the striped query, made when first needed.
template <class T>
class Profile {
 public:
  Profile(const Scoring& scoring, Residues query, size_t lane_rows)
      : scoring_(scoring), lane_rows_(lane_rows) {
    std::fill_n(letters_, (lane_rows + 4) * kLanes<T>, 0);
    for (size_t lane = 0, row = 0; row < query.size(); ++lane) {
      for (size_t i = 0; i < lane_rows && row < query.size(); ++i) {
        letters_[i * kLanes<T> + lane] = query[row++];
      }
    }
  }

  HWY_INLINE const Vector<T>* of(uint8_t letter) {
    Vector<T>* scores = scores_ + letter * lane_rows_;
    if (HWY_UNLIKELY((made_ >> letter & 1) == 0)) {
      made_ |= 1U << letter;
      HWY_ALIGN int8_t column[kLetters];
      for (size_t i = 0; i < kLetters; ++i) column[i] = scoring_.matrix[i][letter];
      for (size_t i = 0; i < lane_rows_; ++i)
        scores[i] = look_up<T>(column, letters_ + i * kLanes<T>);
    }
    return scores;
  }

 private:
  const Scoring& scoring_;
  size_t lane_rows_;
  uint32_t made_ = 0;
  uint8_t letters_[kBlockSide + 4 * kLanes<T>];
  Vector<T> scores_[kLetters * kBlockSide / kLanes<T>];
};

/// Scores are kept relative to `base`.
template <class T, bool kLocal, bool kKeep>
Peak sweep_lanes(const Scoring& scoring, const Tile& tile, int32_t base, T* kept) {
  constexpr hn::ScalableTag<T> kTag;
  constexpr size_t kWidth = kLanes<T>;
  const size_t rows = tile.query.size();
  const size_t lane_rows = (rows + kWidth - 1) / kWidth;
  const size_t striped = lane_rows * kWidth;
  const int32_t extend = scoring.gap_extend;
  Profile<T> profile(scoring, tile.query, lane_rows);

  HWY_ALIGN T scores[kBlockSide];
  HWY_ALIGN T deletions[kBlockSide];
  for (size_t lane = 0, row = 0; lane < kWidth; ++lane) {
    for (size_t at = lane; at < striped; at += kWidth, ++row) {
      const Edge& edge = tile.left[std::min(row, rows - 1)];
      scores[at] = static_cast<T>(edge.score - base);
      deletions[at] = static_cast<T>(edge.gap + extend - base);
    }
  }

  const auto extension = all<T>(extend);
  const auto opening = all<T>(scoring.first_gap());
  const auto floor = all<T>(std::max(-base, kLowest<T>));
  const auto to_last = all<T>(static_cast<int32_t>(lane_rows - 1) * extend);
  const size_t bottom_lane = (rows - 1) / lane_rows;
  const size_t bottom_row = (rows - 1) % lane_rows;
  auto entering = all<T>(kLowest<T>);  // the insertion that enters each lane of the last column
  auto last = hn::Load(kTag, scores + striped - kWidth);
  auto best = floor;
  auto best_column = hn::Zero(kTag);
  int32_t corner = tile.corner;
  HWY_ALIGN T bottom_insertion[kWidth] = {};

  for (size_t column = 0; column < tile.target.size(); ++column) {
    const Vector<T>* letter_scores = profile.of(tile.target[column]);
    const Edge top = tile.top[column];
    auto diagonal =
        shift_up<T, 1>(hn::Max(last, decay<T>(entering, to_last)), all<T>(corner - base));
    corner = top.score;
    auto insertion = all<T>(kLowest<T>);
    auto column_best = best;
    for (size_t i = 0; i < lane_rows; ++i) {
      const auto left = hn::Max(hn::Load(kTag, scores + i * kWidth), entering);
      entering = decay<T>(entering, extension);
      const auto deletion = hn::Max(hn::Sub(hn::Load(kTag, deletions + i * kWidth), extension),
                                    hn::Sub(left, opening));
      auto score = hn::Add(diagonal, letter_scores[i]);
      diagonal = left;
      if constexpr (kLocal) {
        score = hn::Max(score, floor);
        column_best = hn::Max(column_best, score);
      }
      score = hn::Max(score, deletion);
      last = hn::Max(score, insertion);
      insertion = hn::Max(decay<T>(insertion, extension), hn::Sub(score, opening));
      hn::Store(last, kTag, scores + i * kWidth);
      hn::Store(deletion, kTag, deletions + i * kWidth);
      if (i == bottom_row) hn::Store(insertion, kTag, bottom_insertion);
      if constexpr (kKeep) {
        hn::StoreU(left, kTag, kept + 2 * column * striped + i * kWidth);
        hn::StoreU(deletion, kTag, kept + (2 * column + 1) * striped + i * kWidth);
      }
    }
    entering = carry_up<T>(shift_up<T, 1>(insertion, all<T>(top.gap - base)),
                           static_cast<int32_t>(lane_rows) * extend);
    if constexpr (kLocal) {
      best_column = hn::IfThenElse(hn::Gt(column_best, best), all<T>(column), best_column);
      best = column_best;
    }

    HWY_ALIGN T entered[kWidth];
    hn::Store(entering, kTag, entered);
    const int32_t carried = entered[bottom_lane] - static_cast<int32_t>(bottom_row) * extend;
    tile.top[column] = {
        base + std::max<int32_t>(scores[bottom_row * kWidth + bottom_lane], carried),
        base + std::max<int32_t>(bottom_insertion[bottom_lane], carried - extend)};
  }

  for (size_t at = 0; at < striped; at += kWidth) {
    const auto score = hn::Max(hn::Load(kTag, scores + at), entering);
    entering = decay<T>(entering, extension);
    hn::Store(score, kTag, scores + at);
    hn::Store(hn::Max(hn::Sub(hn::Load(kTag, deletions + at), extension), hn::Sub(score, opening)),
              kTag, deletions + at);
    if constexpr (kKeep) hn::StoreU(score, kTag, kept + 2 * tile.target.size() * striped + at);
  }
  for (size_t lane = 0, row = 0; row < rows; ++lane) {
    for (size_t at = lane; at < striped && row < rows; at += kWidth) {
      tile.left[row++] = {base + scores[at], base + deletions[at]};
    }
  }

  Peak peak;
  hn::Store(best, kTag, scores);
  hn::Store(best_column, kTag, deletions);
  for (size_t lane = 0; kLocal && lane < kWidth; ++lane) {
    peak.raise({base + scores[lane], static_cast<uint32_t>(deletions[lane])});
  }
  return peak;
}

template <class T>
Peak sweep_as(const Scoring& scoring, const Tile& tile, int32_t base, Cells* cells) {
  if (cells == nullptr) {
    return (scoring.local ? sweep_lanes<T, true, false>
                          : sweep_lanes<T, false, false>)(scoring, tile, base, nullptr);
  }
  cells->lanes = kLanes<T>;
  cells->lane_rows = (tile.query.size() + kLanes<T> - 1) / kLanes<T>;
  cells->base = base;
  cells->narrow = sizeof(T) == 2;
  const size_t values = (2 * tile.target.size() + 1) * cells->lane_rows * kLanes<T>;
  cells->storage.resize(std::max(cells->storage.size(), values * sizeof(T) / sizeof(int32_t) + 1));
  return (scoring.local ? sweep_lanes<T, true, true>
                        : sweep_lanes<T, false, true>)(scoring, tile, base,
                                                       reinterpret_cast<T*>(cells->storage.data()));
}

/// However large its scores, a block's differ little from those on its edges. So 16 bits nearly
/// always hold them, relative to a base, and whether they do is known beforehand.
Peak SweepBlock(const Scoring& scoring, const Tile& tile, Cells* cells) {
  int32_t low = tile.corner;
  int32_t high = tile.corner;
  for (const std::span<Edge> side : {tile.top, tile.left}) {
    for (const Edge& edge : side) {
      low = std::min(low, edge.score);
      high = std::max(high, edge.score);
    }
  }
  const auto rows = static_cast<int32_t>(tile.query.size() + kLanes<int16_t>);
  const int32_t depth = std::min(rows, static_cast<int32_t>(tile.target.size()));
  low = std::max(low - depth * scoring.gap_extend, scoring.local ? 0 : kNoScore);
  low -= 3 * scoring.first_gap() - INT8_MIN;
  high += depth * scoring.best_match + scoring.gap_extend;
  if (int64_t{high} - low < UINT16_MAX && rows * scoring.gap_extend < INT16_MAX) {
    return sweep_as<int16_t>(scoring, tile, low - INT16_MIN, cells);
  }
  return sweep_as<int32_t>(scoring, tile, 0, cells);
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

Peak sweep_block(const Scoring& scoring, const Tile& block, Cells* cells) {
  return AKIN_DISPATCH(SweepBlock)(scoring, block, cells);
}

int32_t score_pair(const Scoring& scoring, Residues query, Residues target, const Pause& pause) {
  int32_t score = scoring.outer_score(query.size(), target.size());
  if (query.empty() || target.empty()) return score;
  std::vector<Edge> edges(query.size() + target.size());
  const Tile tile{query, target, 0, std::span(edges).first(target.size()),
                  std::span(edges).last(query.size())};
  for (uint32_t i = 0; i < target.size(); ++i) tile.top[i] = scoring.top(i + 1);
  for (uint32_t i = 0; i < query.size(); ++i) tile.left[i] = scoring.left(i + 1);
  const Peak peak = sweep_blocks(scoring, tile, pause);
  if (scoring.local) return peak.score;
  for (const Edge& end : tile.top.last(scoring.free_target ? target.size() : 1))
    score = std::max(score, end.score);
  for (const Edge& end : tile.left.last(scoring.free_query ? query.size() : 0))
    score = std::max(score, end.score);
  return score;
}

}  // namespace akin::kernels::cpu
#endif
