#include "kernels/reference/points.h"

#include <algorithm>

#include "kernels/reference/scan.h"

namespace akin::kernels::reference {
namespace {

Interval interval(uint32_t dims, const std::byte* point, const Panel& panel, uint32_t row) {
  const std::byte* block = panel.blocks + row / kBlockRows * block_bytes(dims);
  const auto* codes = reinterpret_cast<const int8_t*>(point + sizeof(PointTerms));
  return squared_distance(*reinterpret_cast<const PointTerms*>(point),
                          reinterpret_cast<const BlockHeader*>(block)->get(row % kBlockRows),
                          code_product(block, row % kBlockRows, codes, dims));
}

template <Summand kSummand>
double sum(const float* a, const float* b, uint32_t dims) {
  double partials[kPartialSums] = {};
  for (uint32_t i = 0; i < dims; ++i)
    partials[i % kPartialSums] += distance_term<kSummand>(a[i], b[i]);
  return fold(partials);
}

}  // namespace

void shortlist(const ShortlistJob& job) {
  std::ranges::fill(job.candidates, 0);
  for (size_t pick = 0; pick < job.picks.size(); ++pick) {
    const std::byte* point = job.points + job.picks[pick] * point_bytes(job.dims);
    Shortlist& list = job.shortlists[pick] = {};
    std::vector<float> lows;
    for (uint32_t row = 0; row < job.panel.rows; ++row) {
      const auto [low, high] = interval(job.dims, point, job.panel, row);
      lows.push_back(low);
      list.floor = std::min(list.floor, low);
      list.ceiling = std::min(list.ceiling, high);
    }
    RowMask* masks = &job.candidates[pick * blocks_for(job.panel.rows)];
    for (uint32_t row = 0; row < job.panel.rows; ++row) {
      if (lows[row] <= list.ceiling) {
        masks[row / kBlockRows] |= RowMask{1} << row % kBlockRows;
      } else {
        list.rest = std::min(list.rest, lows[row]);
      }
    }
  }
}

void find_contacts(const ContactJob& job) {
  for (size_t position = 0; position < job.blocks.size(); ++position) {
    for (size_t point = 0; point < job.point_count(); ++point) {
      Contacts& contacts = job.contacts[position * job.point_count() + point] = {};
      for (uint32_t lane = 0; lane < kBlockRows; ++lane) {
        const uint32_t row = job.blocks[position] * kBlockRows + lane;
        if (row >= job.panel.rows) break;
        const auto [low, high] =
            interval(job.dims, &job.points[point * point_bytes(job.dims)], job.panel, row);
        if (low <= job.reaches[position * kBlockRows + lane])
          contacts.possible |= RowMask{1} << lane;
        if (high <= job.certain_reach) contacts.certain |= RowMask{1} << lane;
      }
    }
  }
}

void measure(const DistanceJob& job) {
  for (size_t row = 0; row < job.rows(); ++row) {
    for (size_t column = 0; column < job.columns(); ++column) {
      const float* a = &job.a[row * job.dims];
      const float* b = &job.b[column * job.dims];
      job.cells[row * job.stride + column] = with_metric(job.metric, [&](auto metric) {
        return distance_cell<metric()>(sum<traits_of(metric()).summand>(a, b, job.dims),
                                       sum<Summand::kProduct>(a, a, job.dims),
                                       sum<Summand::kProduct>(b, b, job.dims));
      });
    }
  }
}

void normalise(uint32_t dims, std::span<float> vectors) {
  for (size_t first = 0; first < vectors.size(); first += dims) {
    const double factor =
        unit_factor(sum<Summand::kProduct>(&vectors[first], &vectors[first], dims));
    for (float& value : vectors.subspan(first, dims)) value = static_cast<float>(value * factor);
  }
}

}  // namespace akin::kernels::reference
