// Encoded rows around one centre that a step of upkeep holds in memory.
#pragma once

#include <numeric>

#include "src/core/ivf/encoded_rows.h"

namespace akin {

class GatheredRows {
 public:
  explicit GatheredRows(Centre centre) : view_{std::move(centre), {}, nullptr} {}

  uint32_t size() const { return rows_.size(); }
  const Centre& centre() const { return view_.centre; }

  /// Valid until a row is added.
  const EncodedRows& view() {
    view_.rows = rows_;
    view_.points = points_.data();
    return view_;
  }

  void add(uint64_t label, const Record& record) {
    const std::span codes = record.codes();
    const kernels::PointTerms terms{record.terms().scale, 0, record.terms().code_norm,
                                    std::accumulate(codes.begin(), codes.end(), 0)};
    std::byte* point = extend();
    std::memcpy(point, &terms, sizeof terms);
    std::memcpy(point + sizeof terms, codes.data(), codes.size());
    rows_.push_back({label, record.terms()});
  }

  void add(uint64_t label, const PlacedSegment& segment, uint32_t slot) {
    rows_.push_back(copy_encoded_row(segment, slot, label, extend()));
  }

 private:
  std::byte* extend() {
    const size_t bytes = kernels::point_bytes(view_.dims());
    points_.resize(points_.size() + bytes);
    return &points_[points_.size() - bytes];
  }

  EncodedRows view_;
  std::vector<EncodedRow> rows_;
  std::vector<std::byte> points_;
};

}  // namespace akin
