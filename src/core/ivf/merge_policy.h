// Decides what an inverted file rewrites next. It is a log-structured merge (LSM) tree whose key is
// a row's region:
//
//   - A sealed tail is a delta of level 0. Several deltas of a level merge into the next.
//   - From level 2 on, deltas are sharded by the leading bits of their regions' ids, eight ways for
//     each level. So no merge grows with the index, and a search meets few deltas of each level.
//   - Once enough of a region has changed, it takes its rows from all the deltas and is trained
//     anew, which splits it if it has grown too large. Rows that are then nearer to a cell of
//     another region move there, as in SPFresh's LIRE.
#pragma once

#include "src/core/ivf/inverted_file.h"
#include "src/core/segment/upkeep.h"

namespace akin {

/// A region is trained anew once it has changed by this share. A row is logged in the tail, when it
/// is sealed, once for each level, and about 1.3 + 1 / kRetrainedShare times for its part in
/// retraining. At 384 dimensions each takes 440 bytes, so three levels, or 10^7 rows, cost 3.5 kB.
inline constexpr double kRetrainedShare = 0.6;

/// The most rows of one delta.
uint32_t most_delta_rows(uint32_t dims);

/// The level of a delta of new rows, and of what merging these deltas makes.
uint32_t level_of_new_rows(uint32_t rows);
uint32_t level_after(const InvertedFile& file, const Rewrite& step);

/// Rows of one level go to the same delta if their regions have the same shard.
uint64_t shard_of(RegionId region, uint32_t level);

std::optional<Rewrite> next_ivf_merge(const InvertedFile& file);
std::optional<Rewrite> next_ivf_purge(const InvertedFile& file);

}  // namespace akin
