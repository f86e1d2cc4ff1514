#include "src/core/segment/size_tiers.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

namespace akin {
namespace {

/// A tier's segments have 2^3 times the rows of the last's, and so many of them merge.
constexpr int kTierBits = 3;
constexpr size_t kFanIn = 1 << kTierBits;
/// Past a quarter of the most that a segment holds, merging would gain little.
constexpr uint32_t kFullRows = kMaxSegmentRows / 4;
constexpr uint32_t kFullBytes = 2 << 20;
/// A merge needs room for a second copy of its rows, and an index's file never shrinks. So it takes
/// fewer segments where they would have more than this share of the bytes, and more than so many.
constexpr uint64_t kScratchShare = 5;
constexpr uint64_t kLeastScratchBytes = 64 << 10;

}  // namespace

std::vector<uint32_t> all_positions(const SegmentSet& segments) {
  std::vector<uint32_t> positions(segments.members().size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

std::optional<Rewrite> merge_by_size(const SegmentSet& segments,
                                     std::span<const uint32_t> positions, size_t most_made) {
  std::map<uint32_t, std::vector<uint32_t>> tiers;
  for (const uint32_t position : positions) {
    const SegmentHeader& header = segments[position].head.header();
    if (header.rows < kFullRows && header.bytes < kFullBytes)
      tiers[std::bit_width(header.rows) / kTierBits].push_back(position);
  }
  for (auto& [tier, members] : tiers) {
    if (members.size() < kFanIn) continue;
    const auto bytes_of = [&segments](uint32_t at) { return segments[at].head.header().bytes; };
    std::ranges::stable_sort(members, {}, bytes_of);
    Rewrite step;
    uint64_t bytes = 0;
    for (const uint32_t position : std::span(members).first(kFanIn)) {
      bytes += bytes_of(position);
      if (bytes > std::max(segments.bytes() / kScratchShare, kLeastScratchBytes)) break;
      step.segments.push_back(position);
      step.rows += segments.live_rows(position);
    }
    if (step.segments.size() > most_made) return step;
  }
  return std::nullopt;
}

std::optional<Rewrite> purge_deadest(const SegmentSet& segments,
                                     std::span<const uint32_t> positions) {
  const auto dead_share = [&segments](uint32_t position) {
    return static_cast<double>(segments[position].dead) / std::max(1U, segments[position].rows());
  };
  const auto worst = std::ranges::max_element(positions, {}, dead_share);
  if (worst == positions.end() || dead_share(*worst) * kPurgedShare < 1) return std::nullopt;
  return Rewrite{{*worst}, segments.live_rows(*worst)};
}

}  // namespace akin
