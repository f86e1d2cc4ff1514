#include "src/core/packer.h"

#include <algorithm>

#include "kernels/codes.h"
#include "src/core/centre.h"

namespace akin {
namespace {

using kernels::kBlockRows;

/// Keeps segments, which travel and are evicted whole, to about 16 MB of codes.
constexpr size_t kMaxWorkingBytes = size_t{80} << 20;

/// What a row costs while it waits and while it is encoded.
size_t working_bytes(uint32_t dims) {
  return dims * sizeof(float) + sizeof(uint64_t) + kernels::block_bytes(dims) / kBlockRows;
}

}  // namespace

void Packer::suggest(Centre centre) {
  const auto dims = static_cast<uint32_t>(centre.values.size());
  groups_[dims].centre = std::move(centre);
}

uint32_t Packer::capacity(uint32_t dims) const {
  const size_t rows = std::min(budget_, kMaxWorkingBytes) / working_bytes(dims);
  return std::clamp<size_t>(rows / kBlockRows * kBlockRows, kBlockRows, kMaxSegmentRows);
}

const PackedSegment* Packer::add(uint64_t label, Floats row) {
  const auto dims = static_cast<uint32_t>(row.size());
  Group& group = groups_[dims];
  // Untouched pages cost nothing, but with many dimensions their address space would add up.
  if (groups_.size() <= 2) group.rows.reserve(size_t{capacity(dims)} * dims);
  group.rows.insert(group.rows.end(), row.begin(), row.end());
  group.labels.push_back(label);
  held_bytes_ += working_bytes(dims);
  if (group.labels.size() == capacity(dims)) return pack(dims);
  if (held_bytes_ <= std::max(budget_, kBlockRows * working_bytes(kMaxDims))) return nullptr;
  return flush();
}

const PackedSegment* Packer::flush() {
  const auto largest = std::ranges::max_element(groups_, {}, [](const auto& entry) {
    return entry.second.labels.size() * working_bytes(entry.first);
  });
  if (largest == groups_.end() || largest->second.labels.empty()) return nullptr;
  return pack(largest->first);
}

const PackedSegment* Packer::pack(uint32_t dims) {
  Group& group = groups_[dims];
  held_bytes_ -= group.labels.size() * working_bytes(dims);
  packed_.dims = dims;
  packed_.labels.swap(group.labels);
  packed_.bytes.clear();
  if (dims != 0) {
    fit_centre(group.rows, dims, group.centre);
    encode_segment(group.rows, group.centre, packed_.bytes);
  }
  group.labels.clear();
  group.rows.clear();
  if (groups_.size() - groups_.count(0) > 1) group.rows.shrink_to_fit();
  return &packed_;
}

}  // namespace akin
