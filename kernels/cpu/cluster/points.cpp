#include "kernels/cpu/cluster/points.h"

#include <algorithm>
#include <vector>

#include "kernels/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/cluster/points.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/cluster/multiply_points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {

/// The compiler vectorises this loop, which lets all back ends share the one formula.
template <uint32_t kRows>
HWY_INLINE void bound_rows(const PointTerms point, const std::byte* block,
                           const int32_t* HWY_RESTRICT products, float* HWY_RESTRICT lows,
                           float* HWY_RESTRICT highs) {
  const auto& header = *reinterpret_cast<const BlockHeader*>(block);
#pragma GCC unroll 1
  for (uint32_t row = 0; row < kRows; ++row) {
    const Interval interval = squared_distance(point, header.get(row), products[row]);
    lows[row] = interval.low;
    highs[row] = interval.high;
  }
}

/// Completes a shortlist that has its ceiling, from the lower bounds of all rows.
template <uint32_t kRows>
HWY_INLINE void select(const float* lows, uint32_t rows, Shortlist& list, RowMask* candidates) {
  const Floats floats;
  const auto none = hn::Set(floats, INFINITY);
  auto floor = none;
  auto rest = none;
  for (uint32_t block = 0; block < blocks_for(rows); ++block, lows += kRows) {
    candidates[block] = at_most<kRows>(lows, list.ceiling) & real_rows(rows, block);
    for (uint32_t row = 0; row < kRows; row += kFloatLanes) {
      const auto low = hn::LoadU(floats, lows + row);
      floor = hn::Min(floor, low);
      rest = hn::Min(rest, hn::IfThenElse(hn::Le(low, hn::Set(floats, list.ceiling)), none, low));
    }
  }
  list.floor = least(floor);
  list.rest = least(rest);
}

template <uint32_t kRows>
void shortlist_group(const ShortlistJob& job, size_t first, size_t last, size_t ahead,
                     float* lows) {
  const Floats floats;
  const uint32_t blocks = blocks_for(job.panel.rows);
  const size_t bytes = point_bytes(job.dims);
  const auto point_at = [&](size_t pick) { return job.points + job.picks[pick] * bytes; };
  hn::Vec<Floats> ceilings[kGroupPoints];
  for (size_t i = 0; i < last - first; ++i) ceilings[i] = hn::Set(floats, INFINITY);

  for (uint32_t number = 0; number < blocks; ++number) {
    const std::byte* block = job.panel.blocks + number * block_bytes(job.dims);
    const uint32_t real = job.panel.rows - number * kBlockRows;
    const auto bound_point = [&](size_t pick, const int32_t* products) HWY_ATTR {
      if (const size_t next = pick + kGroupPoints; next < ahead) {
        for (size_t at = number * size_t{64}; at < bytes; at += blocks * size_t{64}) {
          __builtin_prefetch(point_at(next) + at, 0, 2);
        }
      }
      HWY_ALIGN float highs[kRows];
      float* of_block = lows + ((pick - first) * blocks + number) * kRows;
      bound_rows<kRows>(terms_of(point_at(pick)), block, products, of_block, highs);
      for (uint32_t row = 0; row < kRows; row += kFloatLanes) {
        auto high = hn::Load(floats, highs + row);
        if (real < row + kFloatLanes) {
          const auto exists = hn::FirstN(floats, real - std::min(real, row));
          const auto none = hn::Set(floats, INFINITY);
          high = hn::IfThenElse(exists, high, none);
          hn::StoreU(hn::IfThenElse(exists, hn::LoadU(floats, of_block + row), none), floats,
                     of_block + row);
        }
        ceilings[pick - first] = hn::Min(ceilings[pick - first], high);
      }
    };
    multiply_points<kRows>(block, job.dims, first, last, point_at, bound_point);
  }
  for (size_t pick = first; pick < last; ++pick) {
    job.shortlists[pick].ceiling = least(ceilings[pick - first]);
    select<kRows>(lows + (pick - first) * blocks * kRows, job.panel.rows, job.shortlists[pick],
                  &job.candidates[pick * blocks]);
  }
}

void ShortlistPicks(const ShortlistJob& job, size_t first, size_t last) {
  const auto lows = std::make_unique_for_overwrite<float[]>(
      std::min(kGroupPoints, last - first) * blocks_for(job.panel.rows) * kBlockRows);
  const auto run =
      job.panel.rows <= kFewRows ? shortlist_group<kFewRows> : shortlist_group<kBlockRows>;
  for (; first < last; first += kGroupPoints) {
    run(job, first, std::min(last, first + kGroupPoints), last, lows.get());
  }
}

void FindBlockContacts(const ContactJob& job, size_t position) {
  const std::byte* block = job.panel.blocks + job.blocks[position] * block_bytes(job.dims);
  const RowMask real = real_rows(job.panel.rows, job.blocks[position]);
  const float* reaches = &job.reaches[position * kBlockRows];
  Contacts* contacts = &job.contacts[position * job.point_count()];
  const auto point_at = [&job](size_t i) { return &job.points[i * point_bytes(job.dims)]; };
  const auto reach_at = [reaches](uint32_t row)
                            HWY_ATTR { return hn::LoadU(Floats(), reaches + row); };
  const auto mask_point = [&](size_t i, const int32_t* products) HWY_ATTR {
    HWY_ALIGN float lows[kBlockRows];
    HWY_ALIGN float highs[kBlockRows];
    bound_rows<kBlockRows>(terms_of(point_at(i)), block, products, lows, highs);
    contacts[i] = {at_most(lows, reach_at) & real, at_most(highs, job.certain_reach) & real};
  };
  multiply_points<kBlockRows>(block, job.dims, 0, job.point_count(), point_at, mask_point);
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

void shortlist_picks(const ShortlistJob& job, size_t first, size_t last) {
  AKIN_DISPATCH(ShortlistPicks)(job, first, last);
}

void find_block_contacts(const ContactJob& job, size_t position) {
  AKIN_DISPATCH(FindBlockContacts)(job, position);
}

}  // namespace akin::kernels::cpu
#endif
