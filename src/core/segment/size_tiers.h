// Size-tiered compaction, for segments whose rows are in no useful order. A row is rewritten once
// for each tier, and segments that are nearly full are left alone.
#pragma once

#include "src/core/segment/upkeep.h"

namespace akin {

/// A segment is purged once one in so many of its rows is dead.
inline constexpr uint32_t kPurgedShare = 8;

std::vector<uint32_t> all_positions(const SegmentSet& segments);

/// A merge of some of these segments, if enough of them are of one tier. It takes more of them than
/// `most_made`, the segments that merging may make, or else it could go on for ever.
std::optional<Rewrite> merge_by_size(const SegmentSet& segments,
                                     std::span<const uint32_t> positions, size_t most_made);

/// A rewrite of the one among these with the greatest share of dead rows, if that is enough.
std::optional<Rewrite> purge_deadest(const SegmentSet& segments,
                                     std::span<const uint32_t> positions);

}  // namespace akin
