#include "src/core/ivf/cell_ranker.h"

#include <algorithm>

#include "kernels/cpu/elements.h"
#include "kernels/cpu/scan/scan.h"

namespace akin {
namespace {

constexpr float kAlikeNorms = 1.1F;
constexpr size_t kFirstSorted = 24;

}  // namespace

bool norms_are_alike(float least, float greatest) {
  return greatest <= kAlikeNorms * least;
}

CellRanker::CellRanker(std::span<const PlacedSegment> segments) : segments_(segments) {
  for (const PlacedSegment& segment : segments) {
    const SegmentHeader& header = segment.header();
    if (header.cells == 0) continue;
    rows_ += header.rows;
    least_norm_ = std::min(least_norm_, header.least_norm);
    greatest_norm_ = std::max(greatest_norm_, header.greatest_norm);
  }
}

void CellRanker::aim(const Query& query) {
  query_ = &query;
  const Floats values = query.values();
  probe_.clear();
  if (query.options().metric == Metric::kL2) {
    probe_.assign(values.begin(), values.end());
  } else if (norms_are_alike(least_norm_, greatest_norm_) &&
             query.norm() >= kernels::kMinCoveredNorm) {
    probe_.resize(values.size());
    kernels::cpu::scale(values.data(), values.size(), greatest_norm_ / query.norm(), probe_.data());
  }
  const Query ranking = is_euclidean() ? Query(probe_, {}) : query;

  cells_.clear();
  untaken_.clear();
  taken_ = sorted_ = 0;
  codes_.resize(kernels::padded_dims(values.size()));
  kernels::QueryTerms terms;
  const SegmentId* frame = nullptr;
  for (uint32_t number = 0; number < segments_.size(); ++number) {
    const PlacedSegment& segment = segments_[number];
    if (segment.header().cells == 0) continue;
    if (frame == nullptr || *frame != segment.header().centre_id)
      terms = ranking.prepare(centre_of(segment), codes_.data());
    frame = &segment.header().centre_id;
    const Cells cells = cells_of(segment);
    bounds_.resize(kernels::blocks_for(cells.ends.size()) * kernels::kBlockRows);
    kernels::cpu::bound_rows(values.size(),
                             {cells.centroids, static_cast<uint32_t>(cells.ends.size())}, terms,
                             codes_.data(), bounds_.data());
    for (size_t i = 0; i < cells.ends.size(); ++i) {
      untaken_.push_back(kernels::make_key(kernels::ordered_bits(bounds_[i]), cells_.size()));
      cells_.push_back({bounds_[i], cells.radii[i], number,
                        static_cast<uint16_t>(i == 0 ? 0 : cells.ends[i - 1]),
                        static_cast<uint16_t>(cells.ends[i])});
    }
  }
}

const RankedCell* CellRanker::take_nearest() {
  if (taken_ == untaken_.size()) return nullptr;
  if (taken_ == sorted_) {
    sorted_ = std::min(untaken_.size(), std::max(kFirstSorted, 4 * sorted_));
    std::partial_sort(untaken_.begin() + static_cast<ptrdiff_t>(taken_),
                      untaken_.begin() + static_cast<ptrdiff_t>(sorted_), untaken_.end());
  }
  return &cells_[kernels::key_row(untaken_[taken_++])];
}

float CellRanker::radius_for(float limit) const {
  const double slack = 2 * query_->slack();
  if (query_->options().metric == Metric::kL2)
    return static_cast<float>(limit * (1 + slack) + 1e-15);

  // |p - x|^2 = |p|^2 + |x|^2 - 2 p.x, which is greatest at one end of the range of norms.
  const double length = greatest_norm_;
  double square = 0;
  for (const double norm : {least_norm_ * (1 - slack), greatest_norm_ * (1 + slack)}) {
    const double negated_product = query_->options().metric == Metric::kCosine
                                       ? limit * length * norm
                                       : limit * length / query_->norm();
    square = std::max(
        square, length * length + norm * norm + 2 * negated_product + 4 * slack * length * length);
  }
  return static_cast<float>(std::sqrt(square) + slack * length);
}

}  // namespace akin
