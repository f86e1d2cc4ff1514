#include "src/core/ivf/coded_points.h"

#include <algorithm>
#include <numeric>

#include "kernels/cpu/cluster/nearest_rows.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/scan/quantise.h"
#include "src/core/random.h"

namespace akin {
namespace {

using kernels::kBlockRows;

void add_all(float* sum, CodedPoints points, Picks picks, float weight) {
  // The picks lie scattered, and so many are added in the time that memory takes to answer.
  constexpr size_t kFetchAhead = 6;
  constexpr size_t kCacheLine = 64;
  const size_t bytes = kernels::point_bytes(points.dims);
  for (size_t i = 0; i < picks.size(); ++i) {
    const std::byte* ahead = points.record(picks[std::min(i + kFetchAhead, picks.size() - 1)]);
    for (size_t at = 0; at < bytes; at += kCacheLine) __builtin_prefetch(ahead + at);
    points.add_to(sum, picks[i], weight);
  }
}

}  // namespace

void CodedPoints::add_to(float* sum, size_t i, float weight) const {
  kernels::cpu::add_codes(sum, codes(i).data(), weight * terms(i).scale, dims, sum);
}

Members::Members(Picks picks, std::span<const uint32_t> labels, size_t count)
    : picks_(picks.size()), starts_(count + 1) {
  for (const uint32_t label : labels) ++starts_[label];
  std::inclusive_scan(starts_.begin(), starts_.end(), starts_.begin());
  for (size_t i = picks.size(); i-- > 0;) picks_[--starts_[labels[i]]] = picks[i];
}

void Centroids::append(CodedPoints points, size_t i) {
  records_.insert(records_.end(), points.record(i), points.record(i + 1));
}

void Centroids::append(const Centroids& others) {
  records_.insert(records_.end(), others.records_.begin(), others.records_.end());
}

void Centroids::move_to_means(ExecutionContext& work, CodedPoints points, const Members& members,
                              std::span<uint32_t> weights) {
  const std::vector<float> origin(dims_);
  const size_t grain = grain_for(dims_ * (1 + members.total() / size()));
  work.in_parallel(size(), grain, [&](size_t first, size_t last) {
    std::vector<float> mean(dims_);
    for (size_t label = first; label < last; ++label) {
      const Picks own = members[label];
      if (own.empty()) continue;
      const uint32_t before = weights.empty() ? 0 : weights[label];
      if (!weights.empty()) weights[label] += own.size();
      const float share = 1 / static_cast<float>(before + own.size());
      std::ranges::fill(mean, 0);
      if (before > 0) this->points().add_to(mean.data(), label, share * static_cast<float>(before));
      add_all(mean.data(), points, own, share);

      std::byte* record = &records_[label * kernels::point_bytes(dims_)];
      const auto quantised =
          kernels::cpu::quantise(mean.data(), origin.data(), dims_,
                                 reinterpret_cast<int8_t*>(record + sizeof(kernels::PointTerms)));
      const kernels::PointTerms terms{quantised.scale, 0, quantised.code_norm, quantised.code_sum};
      std::memcpy(record, &terms, sizeof terms);
    }
  });
}

CentroidPanel::CentroidPanel(uint32_t dims, uint32_t size)
    : size_(size), blocks_(vector_block_bytes(dims, size)) {
  auto* last = reinterpret_cast<kernels::BlockHeader*>(
      &blocks_[blocks_.size() - kernels::block_bytes(dims)]);
  std::ranges::fill(last->code_norm, INFINITY);
}

CentroidPanel::CentroidPanel(std::span<const Record> centroids)
    : CentroidPanel(centroids.front().dims, centroids.size()) {
  for (size_t row = 0; row < size_; ++row)
    store_row(blocks_.data(), row, centroids[row].terms(), centroids[row].codes());
}

CentroidPanel::CentroidPanel(CodedPoints centroids, Picks picks)
    : CentroidPanel(centroids.dims, picks.size()) {
  for (size_t row = 0; row < size_; ++row) {
    const kernels::PointTerms& terms = centroids.terms(picks[row]);
    store_row(blocks_.data(), row, {.scale = terms.scale, .code_norm = terms.norm},
              centroids.codes(picks[row]));
  }
}

CentroidPanel::CentroidPanel(const Centroids& centroids)
    : CentroidPanel(centroids.points(), all_picks(centroids.size())) {}

void CentroidPanel::find_nearest(CodedPoints points, Picks picks, uint32_t count,
                                 kernels::Key* nearest) const {
  kernels::cpu::find_nearest_rows(
      {points.dims, {blocks_.data(), size_}, points.records, picks, count, nearest});
}

size_t CentroidPanel::grain(uint32_t dims, size_t centroids) {
  // About a fifth of a millisecond with AVX-512, in whole groups of the kernel.
  constexpr size_t kTaskProducts = size_t{1} << 26;
  constexpr size_t kGroupPicks = 48;
  return kGroupPicks * (kTaskProducts / (kGroupPicks * (centroids + kBlockRows) * (dims + 64)) + 1);
}

std::vector<uint32_t> CentroidPanel::label(ExecutionContext& work, CodedPoints points,
                                           Picks picks) const {
  std::vector<uint32_t> labels(picks.size());
  if (size_ == 1) return labels;
  work.in_parallel(picks.size(), grain(points.dims, size_), [&](size_t first, size_t last) {
    std::vector<kernels::Key> nearest(last - first);
    find_nearest(points, picks.subspan(first, last - first), 1, nearest.data());
    std::ranges::transform(nearest, &labels[first], kernels::key_row);
  });
  return labels;
}

std::vector<uint32_t> all_picks(size_t count) {
  std::vector<uint32_t> picks(count);
  std::iota(picks.begin(), picks.end(), 0);
  return picks;
}

std::vector<uint32_t> sample_picks(Picks picks, size_t count) {
  SelectionSampler sampler(count, picks.size());
  std::vector<uint32_t> sample;
  sample.reserve(std::min(count, picks.size()));
  for (const uint32_t pick : picks) {
    if (sampler.take()) sample.push_back(pick);
  }
  return sample;
}

}  // namespace akin
