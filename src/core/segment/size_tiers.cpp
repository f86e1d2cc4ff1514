#include "src/core/segment/size_tiers.h"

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
/// A merge needs room for a second copy of its rows, and an index's file never shrinks. So while
/// that would be more than a third of the index, up to so many segments may wait.
constexpr size_t kMostWaiting = 32;
constexpr uint64_t kScratchShare = 3;

}  // namespace

std::vector<uint32_t> all_positions(const SegmentSet& segments) {
  std::vector<uint32_t> positions(segments.members().size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

std::optional<Rewrite> merge_by_size(const SegmentSet& segments,
                                     std::span<const uint32_t> positions) {
  std::map<uint32_t, std::vector<uint32_t>> tiers;
  for (const uint32_t position : positions) {
    const SegmentHeader& header = segments[position].head.header();
    if (header.rows < kFullRows && header.bytes < kFullBytes)
      tiers[std::bit_width(header.rows) / kTierBits].push_back(position);
  }
  for (auto& [tier, members] : tiers) {
    if (members.size() < kFanIn) continue;
    Rewrite step{{members.begin(), members.begin() + kFanIn}};
    for (const uint32_t position : step.segments) step.rows += segments.live_rows(position);
    if (members.size() >= kMostWaiting || step.rows * kScratchShare <= segments.live_rows())
      return step;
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
