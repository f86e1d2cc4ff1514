#include "kernels/cpu/cluster/nearest_rows.h"

#include <algorithm>
#include <memory>

#include "kernels/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/cluster/nearest_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/cluster/multiply_points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {

/// Writes the scores of a block's first kRows rows, `stride` apart for each pick.
template <uint32_t kRows>
void score_block(const NearestRowsJob& job, const std::byte* block, size_t first, size_t last,
                 float* scores, size_t stride) {
  const Floats floats;
  const hn::RebindToSigned<Floats> ints;
  const auto& header = *reinterpret_cast<const BlockHeader*>(block);
  const size_t bytes = point_bytes(job.dims);
  const auto point_at = [&](size_t pick) { return job.points + job.picks[pick] * bytes; };
  const auto score_point = [&](size_t pick, const int32_t* products) HWY_ATTR {
    if (const size_t next = pick + kGroupPoints;
        block == job.panel.blocks && next < job.picks.size()) {
      for (size_t at = 0; at < bytes; at += 64) __builtin_prefetch(point_at(next) + at, 0, 2);
    }
    const auto twice = hn::Set(floats, 2 * terms_of(point_at(pick)).scale);
    for (uint32_t row = 0; row < kRows; row += kFloatLanes) {
      const auto norm = hn::LoadU(floats, header.code_norm + row);
      const auto product = hn::Mul(hn::ConvertTo(floats, hn::Load(ints, products + row)), twice);
      hn::StoreU(
          hn::Sub(hn::Mul(norm, norm), hn::Mul(product, hn::LoadU(floats, header.scale + row))),
          floats, scores + (pick - first) * stride + row);
    }
  };
  multiply_points<kRows>(block, job.dims, first, last, point_at, score_point);
}

/// Returns the least of the scores, and replaces it by infinity.
HWY_INLINE Key take_least(float* scores, uint32_t count) {
  const Floats floats;
  auto lanes = hn::LoadU(floats, scores);
  for (uint32_t at = kFloatLanes; at < count; at += kFloatLanes)
    lanes = hn::Min(lanes, hn::LoadU(floats, scores + at));
  const float score = least(lanes);
  for (uint32_t at = 0; at < count; at += kBlockRows) {
    RowMask found = 0;
    for (uint32_t row = 0; row < kBlockRows && at + row < count; row += kFewRows)
      found |= at_most<kFewRows>(scores + at + row, score) << row;
    if (found == 0) continue;
    const uint32_t row = at + std::countr_zero(found);
    scores[row] = INFINITY;
    return make_key(ordered_bits(score), row);
  }
  return make_key(ordered_bits(INFINITY), 0);  // the scores are NaN, as only damaged codes give
}

void FindNearestRows(const NearestRowsJob& job) {
  const auto stride = static_cast<uint32_t>(groups_for(job.panel.rows, kFewRows) * kFewRows);
  const auto scores = std::make_unique_for_overwrite<float[]>(kGroupPoints * stride);
  constexpr std::array kByStrips = {score_block<kFewRows>, score_block<2 * kFewRows>,
                                    score_block<3 * kFewRows>, score_block<kBlockRows>};
  for (size_t first = 0; first < job.picks.size(); first += kGroupPoints) {
    const size_t last = std::min(job.picks.size(), first + kGroupPoints);
    for (uint32_t row = 0; row < stride; row += kBlockRows) {
      kByStrips[std::min(kBlockRows, stride - row) / kFewRows - 1](
          job, job.panel.blocks + row / kBlockRows * block_bytes(job.dims), first, last,
          &scores[row], stride);
    }
    // The picks are the inner loop, so that their chains of dependent steps overlap.
    for (uint32_t rank = 0; rank < job.count; ++rank) {
      for (size_t pick = first; pick < last; ++pick)
        job.nearest[pick * job.count + rank] = take_least(&scores[(pick - first) * stride], stride);
    }
  }
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

void find_nearest_rows(const NearestRowsJob& job) {
  AKIN_DISPATCH(FindNearestRows)(job);
}

}  // namespace akin::kernels::cpu
#endif
