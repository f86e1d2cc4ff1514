#include "src/core/segment/packer.h"

#include <utility>

namespace akin {
namespace {

using kernels::kBlockRows;

/// Keeps segments to about 16 MB.
constexpr size_t kMaxWorkingBytes = size_t{80} << 20;
/// One block of the largest vectors.
constexpr size_t kMinBudget = size_t{5} << 20;
/// A row's label, its end and its terms, in the batch and in the segment.
constexpr size_t kRowOverhead = 48;
/// A column of one type fills no more bins than this, unless its vectors differ in dimensions.
/// Untouched pages cost nothing, but with more bins the address space of their buffers would add
/// up.
constexpr size_t kFewBins = 5;

}  // namespace

const PackedSegment* Packer::add(uint64_t label, const Row& row) {
  const Codec::Footprint footprint = codec_of(row.shape).footprint(row);
  const size_t working_bytes = kRowOverhead + footprint.working_bytes;
  const Bin bin{row.shape, footprint.bin};
  Group& group = groups_[bin];
  RowBatch& batch = group.batch;
  batch.data.insert(batch.data.end(), row.data.begin(), row.data.end());
  batch.ends.push_back(batch.data.size());
  batch.labels.push_back(label);
  group.working_bytes += working_bytes;
  held_bytes_ += working_bytes;

  const size_t rows = batch.labels.size();
  const size_t most_rows =
      std::clamp(budget_, footprint.least_budget, kMaxWorkingBytes) / (group.working_bytes / rows);
  if (rows == kMaxSegmentRows || (rows % kBlockRows == 0 && rows + kBlockRows > most_rows))
    return pack(bin);
  if (rows == kBlockRows && groups_.size() <= kFewBins)
    batch.data.reserve(std::min<size_t>(most_rows, kMaxSegmentRows) * (batch.data.size() / rows));
  return held_bytes_ <= std::max(budget_, kMinBudget) ? nullptr : flush();
}

const PackedSegment* Packer::flush() {
  const auto largest = std::ranges::max_element(
      groups_, {}, [](const auto& entry) { return entry.second.working_bytes; });
  if (largest == groups_.end() || largest->second.batch.labels.empty()) return nullptr;
  return pack(largest->first);
}

const PackedSegment* Packer::pack(Bin bin) {
  Group& group = groups_[bin];
  RowBatch& batch = group.batch;
  held_bytes_ -= std::exchange(group.working_bytes, 0);
  packed_.shape = bin.first;
  packed_.labels = batch.labels;
  codec_of(packed_.shape).pack(batch, packed_);
  batch.labels.clear();
  batch.ends.clear();
  batch.data.clear();
  const auto has_other_dims = [dims = bin.first.dims](const auto& entry) {
    return entry.first.first.dims != 0 && entry.first.first.dims != dims;
  };
  if (std::ranges::any_of(groups_, has_other_dims)) batch.data.shrink_to_fit();
  return &packed_;
}

}  // namespace akin
