#include "kernels/cpu/align/batch.h"

#include <bit>
#include <cstring>
#include <limits>
#include <memory>
#include <vector>

#include "kernels/cpu/align/striped.h"
#include "kernels/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/align/batch.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/align/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {

constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3_DL || HWY_ARCH_ARM;

/// So many columns take about 3 ms against the longest query.
constexpr uint32_t kPauseColumns = 64;

/// The query's state between passes, for the targets of one vector.
template <class T>
struct Row {
  Vector<T> score;
  Vector<T> deletion;
};

/// Scores kLanes<T> targets, a few columns in each pass down the query. Local scores are kept
/// with zero at the type's minimum, where saturation provides the floor, and come out as kNoScore
/// if they reach its maximum. Other scores must be known to fit.
template <class T, bool kLocal>
void score_lanes(const Scoring& scoring, Residues query, const uint8_t* residues,
                 std::span<const uint16_t> lengths, int32_t* scores, BatchContext& context) {
  constexpr hn::ScalableTag<T> kTag;
  constexpr size_t kColumns = (kHas32Registers ? kBatchColumns : 4) / (kLocal ? 1 : 2);
  constexpr int32_t kZero = kLocal ? std::numeric_limits<T>::min() : 0;
  const auto opening = all<T>(scoring.first_gap());
  const auto extension = all<T>(scoring.gap_extend);

  std::vector<std::byte>& memory = context.memory;
  memory.resize((query.size() + 1) * sizeof(Row<T>));
  void* start = memory.data();
  size_t room = memory.size();
  auto* rows =
      static_cast<Row<T>*>(std::align(alignof(Row<T>), room - sizeof(Row<T>), start, room));
  uint32_t letters = 0;
  for (uint32_t i = 0; i < query.size(); ++i) {
    const Edge edge = scoring.left(i + 1);
    rows[i] = {all<T>(kZero + edge.score), all<T>(kLocal ? kZero : edge.gap)};
    letters |= 1U << query[i];
  }

  HWY_ALIGN T lane_values[kLanes<T>] = {};
  if constexpr (!kLocal) std::copy(lengths.begin(), lengths.end(), lane_values);
  const auto length = hn::Load(kTag, lane_values);
  auto best = all<T>(std::numeric_limits<T>::min());

  for (uint32_t first = 0; first < lengths.front(); first += kColumns) {
    if (first % kPauseColumns == 0) context.pause();
    Vector<T> profile[kLetters][kColumns];
    for (uint32_t rest = letters; rest != 0; rest &= rest - 1) {
      const int letter = std::countr_zero(rest);
      for (size_t c = 0; c < kColumns; ++c) {
        profile[letter][c] =
            look_up<T>(scoring.matrix[letter], residues + (first + c) * kBatchLanes);
      }
    }

    // above[c] is the row above's score in the column before c.
    Vector<T> above[kColumns];
    Vector<T> insertion[kColumns];
    Vector<T> column_best[kColumns];
    for (size_t c = 0; c < kColumns; ++c) {
      above[c] = all<T>(kZero + (kLocal ? 0 : scoring.top(first + c).score));
      insertion[c] = all<T>(kLocal ? kZero : scoring.top(first + c + 1).gap);
      column_best[c] = all<T>(std::numeric_limits<T>::min());
    }
    for (size_t i = 0; i < query.size(); ++i) {
      const Vector<T>* letter_scores = profile[query[i]];
      auto score = rows[i].score;
      auto deletion = rows[i].deletion;
#pragma GCC unroll 8
      for (size_t c = 0; c < kColumns; ++c) {
        const auto matched = hn::SaturatedAdd(above[c], letter_scores[c]);
        above[c] = score;
        // No gap need open after a deletion, since an insertion scores the same just before it.
        // That shortens the chain of dependent instructions along the row, which sets the pace.
        const auto undeleted = hn::Max(matched, insertion[c]);
        score = hn::Max(undeleted, deletion);
        if constexpr (kLocal) {
          column_best[c % 2] = hn::Max(column_best[c % 2], matched);
        } else {
          column_best[c] = hn::Max(column_best[c], score);
        }
        const auto opened = hn::SaturatedSub(undeleted, opening);
        deletion = hn::Max(hn::SaturatedSub(deletion, extension), opened);
        insertion[c] = hn::Max(hn::SaturatedSub(insertion[c], extension), opened);
      }
      rows[i] = {score, deletion};
    }

    if constexpr (kLocal) {
      best = hn::Max(best, hn::Max(column_best[0], column_best[1]));
    } else {
      for (size_t c = 0; c < kColumns; ++c) {
        const auto bottom =
            c + 1 < kColumns ? above[(c + 1) % kColumns] : rows[query.size() - 1].score;
        const auto column = all<T>(first + c + 1);
        const auto at_end = hn::Max(best, scoring.free_query ? column_best[c] : bottom);
        if (scoring.free_target)
          best = hn::IfThenElse(hn::Lt(column, length), hn::Max(best, bottom), best);
        best = hn::IfThenElse(hn::Eq(column, length), at_end, best);
      }
    }
  }

  hn::Store(best, kTag, lane_values);
  for (size_t lane = 0; lane < lengths.size(); ++lane) {
    const int32_t outer = scoring.outer_score(query.size(), lengths[lane]);
    scores[lane] = lane_values[lane] == std::numeric_limits<T>::max()
                       ? kNoScore
                       : std::max(outer, lane_values[lane] - kZero);
  }
}

/// Scores each vector of targets in which enough are still unscored to outweigh the rest.
template <class T, bool kLocal>
void score_width(const Scoring& scoring, Residues query, const Batch& batch, int32_t* scores,
                 BatchContext& context) {
  for (size_t first = 0; first < batch.lengths.size(); first += kLanes<T>) {
    const auto lengths =
        batch.lengths.subspan(first, std::min(kLanes<T>, batch.lengths.size() - first));
    const size_t unscored = std::count(scores + first, scores + first + lengths.size(), kNoScore);
    if (unscored * 4 >= kLanes<T>) {
      score_lanes<T, kLocal>(scoring, query, batch.residues + first, lengths, scores + first,
                             context);
    }
  }
}

void ScoreBatch(const Scoring& scoring, Residues query, const Batch& batch, int32_t* scores,
                BatchContext& context) {
  std::fill_n(scores, batch.lengths.size(), kNoScore);
  if (batch.stride == kBatchLanes && !query.empty()) {
    if (scoring.local) {
      if (scoring.first_gap() <= INT8_MAX)
        score_width<int8_t, true>(scoring, query, batch, scores, context);
      score_width<int16_t, true>(scoring, query, batch, scores, context);
    } else if (scoring.fits_16_bits(query.size(), batch.lengths.front()) &&
               batch.lengths.front() < INT16_MAX - kBatchColumns) {
      score_width<int16_t, false>(scoring, query, batch, scores, context);
    }
  }
  std::vector<uint8_t> target;
  for (size_t lane = 0; lane < batch.lengths.size(); ++lane) {
    if (scores[lane] != kNoScore) continue;
    target.resize(batch.lengths[lane]);
    for (size_t i = 0; i < target.size(); ++i)
      target[i] = batch.residues[i * batch.stride + lane] % kLetters;
    scores[lane] = score_pair(scoring, query, target, context.pause);
  }
}

#if HWY_TARGET == HWY_SCALAR

void Interleave(std::span<const Residues> targets, size_t columns, uint8_t* batch) {
  std::fill_n(batch, columns * kBatchLanes, 0);
  for (size_t lane = 0; lane < targets.size(); ++lane) {
    for (size_t i = 0; i < targets[lane].size(); ++i)
      batch[i * kBatchLanes + lane] = targets[lane][i];
  }
}

#else

constexpr size_t kSide = 16;

/// Writes the first `columns` columns of a square as rows. Four perfect shuffles transpose it.
HWY_INLINE void transpose(const uint8_t* const* rows, size_t offset, size_t columns, uint8_t* to) {
  constexpr hn::FixedTag<uint8_t, kSide> kTag;
  hn::Vec<decltype(kTag)> square[2][kSide];
#pragma GCC unroll 16
  for (size_t i = 0; i < kSide; ++i) square[0][i] = hn::LoadU(kTag, rows[i] + offset);
#pragma GCC unroll 4
  for (size_t round = 0; round < 4; ++round) {
    const auto& from = square[round % 2];
#pragma GCC unroll 8
    for (size_t i = 0; i < kSide / 2; ++i) {
      square[1 - round % 2][2 * i] = hn::InterleaveLower(kTag, from[i], from[i + kSide / 2]);
      square[1 - round % 2][2 * i + 1] = hn::InterleaveUpper(kTag, from[i], from[i + kSide / 2]);
    }
  }
#pragma GCC unroll 16
  for (size_t i = 0; i < kSide; ++i) {
    if (i < columns) hn::StoreU(square[0][i], kTag, to + i * kBatchLanes);
  }
}

/// Sixteen targets at a time are first copied out whole and padded. Those long reads stream from
/// memory far better than a square's short ones would.
void Interleave(std::span<const Residues> targets, size_t columns, uint8_t* batch) {
  std::vector<uint8_t> padded(kSide * (columns + kSide));
  for (size_t lane = 0; lane < kBatchLanes; lane += kSide) {
    const uint8_t* rows[kSide];
    for (size_t i = 0; i < kSide; ++i) {
      const Residues target = lane + i < targets.size() ? targets[lane + i] : Residues();
      uint8_t* row = &padded[i * (columns + kSide)];
      std::fill(std::copy(target.begin(), target.end(), row), row + columns, 0);
      rows[i] = row;
    }
    for (size_t column = 0; column < columns; column += kSide) {
      transpose(rows, column, columns - column, batch + column * kBatchLanes + lane);
    }
  }
}

#endif

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

void score_batch(const Scoring& scoring, Residues query, const Batch& batch, int32_t* scores,
                 BatchContext& context) {
  AKIN_DISPATCH(ScoreBatch)(scoring, query, batch, scores, context);
}

void interleave(std::span<const Residues> targets, size_t columns, uint8_t* batch) {
  AKIN_DISPATCH(Interleave)(targets, columns, batch);
}

}  // namespace akin::kernels::cpu
#endif
