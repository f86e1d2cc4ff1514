#include "src/core/segment/packer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "src/core/dense/centre.h"
#include "src/core/sequence/sequence.h"
#include "src/core/sequence/sequence_segment.h"

namespace akin {
namespace {

using kernels::kBlockRows;

/// Keeps segments, which travel and are evicted whole, to about 16 MB.
constexpr size_t kMaxWorkingBytes = size_t{80} << 20;
/// With fewer sequences, a segment would be mostly padding.
constexpr size_t kMinSequenceBytes = size_t{3} << 20;
/// One block of the largest vectors.
constexpr size_t kMinBudget = size_t{5} << 20;

/// What a row costs while it waits and while it is encoded, with a sequence's padding at its worst.
size_t working_bytes(const Row& row) {
  constexpr size_t kOverhead = 48;
  return kOverhead + (row.shape == kSequenceShape ? 5 * row.data.size() : row.data.size() * 5 / 4);
}

/// The shape, and above it a class of length. Sequences of unusual length need much padding among
/// the few of their kind that one segment has, so they wait for each other.
std::pair<Shape, int> bin_of(const Row& row) {
  const size_t length = row.shape == kSequenceShape ? row.data.size() : 0;
  return {row.shape, length > 2048 ? 2 : length > 768 ? 1 : 0};
}

}  // namespace

void Packer::suggest(const PlacedSegment& segment) {
  const Floats centre = centre_of(segment);
  groups_[{segment.header().shape, 0}].centre = {segment.header().centre_id,
                                                 {centre.begin(), centre.end()}};
}

const PackedSegment* Packer::add(uint64_t label, const Row& row, bool encoded) {
  const Bin bin = bin_of(row);
  Group& group = groups_[bin];
  const size_t most =
      std::clamp(budget_, row.shape == kSequenceShape ? kMinSequenceBytes : 0, kMaxWorkingBytes);
  // Untouched pages cost nothing, but with many dimensions their address space would add up.
  if (groups_.size() <= 5 && group.labels.size() == kBlockRows) {
    group.data.reserve(
        row.shape == kSequenceShape ? most / 4 : std::min(most, kMaxSegmentRows * row.data.size()));
  }
  group.data.insert(group.data.end(), row.data.begin(), row.data.end());
  if (row.shape == kSequenceShape) {
    if (!encoded)
      encode(row.letters(),
             reinterpret_cast<uint8_t*>(std::span(group.data).last(row.data.size()).data()));
    group.lengths.push_back(row.data.size());
  }
  group.labels.push_back(label);
  group.working_bytes += working_bytes(row);
  held_bytes_ += working_bytes(row);

  const size_t rows = group.labels.size();
  const bool another_block_fits = group.working_bytes / rows * (rows + kBlockRows) <= most;
  if (rows == kMaxSegmentRows || (rows % kBlockRows == 0 && !another_block_fits)) return pack(bin);
  return held_bytes_ <= std::max(budget_, kMinBudget) ? nullptr : flush();
}

const PackedSegment* Packer::flush() {
  const auto largest = std::ranges::max_element(
      groups_, {}, [](const auto& entry) { return entry.second.working_bytes; });
  if (largest == groups_.end() || largest->second.labels.empty()) return nullptr;
  return pack(largest->first);
}

void Packer::pack_sequences(const Group& group) {
  std::vector<uint32_t> starts(group.lengths.size());
  std::exclusive_scan(group.lengths.begin(), group.lengths.end(), starts.begin(), 0U);
  // Longest first, as one integer for each row so that the sort is quick.
  std::vector<uint32_t> order(starts.size());
  for (uint32_t i = 0; i < order.size(); ++i)
    order[i] = (UINT16_MAX - group.lengths[i] + 0U) << 16 | i;
  std::ranges::sort(order);
  std::vector<kernels::Residues> sequences;
  for (size_t slot = 0; slot < order.size(); ++slot) {
    const uint16_t i = order[slot];
    sequences.emplace_back(reinterpret_cast<const uint8_t*>(group.data.data()) + starts[i],
                           group.lengths[i]);
    packed_.labels[slot] = group.labels[i];
  }
  encode_sequences(sequences, packed_.bytes);
}

const PackedSegment* Packer::pack(Bin bin) {
  Group& group = groups_[bin];
  const Shape shape = bin.first;
  held_bytes_ -= std::exchange(group.working_bytes, 0);
  packed_.shape = shape;
  packed_.labels = group.labels;
  packed_.bytes.clear();
  if (shape == kSequenceShape) {
    pack_sequences(group);
  } else if (shape.kind == Kind::kDense) {
    const Floats rows = Row{shape, group.data}.floats();
    fit_centre(rows, shape.dims, group.centre);
    encode_vectors(rows, group.centre, packed_.bytes);
  }
  group.labels.clear();
  group.lengths.clear();
  group.data.clear();
  if (shape.kind == Kind::kDense && groups_.size() - groups_.count({kNullShape, 0}) > 1)
    group.data.shrink_to_fit();
  return &packed_;
}

}  // namespace akin
