#include "src/pg/executor/index_feed.h"

#include "kernels/stopwatch.h"
#include "src/pg/index/tail.h"

extern "C" {
#include <pgstat.h>
#include <storage/predicate.h>
}

namespace akin::pg {

uint64 IndexFeed::survey() {
  // Any new row could be a nearest one, so a serializable scan conflicts with every insert.
  PredicateLockRelation(index_, snapshot_);
  pgstat_count_index_scan(index_);
  Meta meta = read_meta(index_);
  while (!score_tail(meta)) meta = read_meta(index_);
  read_directory(index_, meta, directory_);
  if (quest_.query == nullptr) dispatcher_.check_device();
  uint64 rows = meta.tail_rows;
  for (const DirectoryEntry& entry : directory_) rows += entry.rows;
  return rows;
}

/// False if the tail was sealed meanwhile.
bool IndexFeed::score_tail(const Meta& meta) {
  tail_.clear();
  if (meta.tail_rows == 0) return true;
  const kernels::Stopwatch scoring;
  TailReader tail(index_, meta);
  while (tail.next()) {
    const float bound = quest_.bound_of(tail.values());
    if (quest_.wants(bound)) tail_.push_back({bound, tail.tid()});
  }
  statistics().scored += meta.tail_rows;
  statistics().timing.kernel_ms += scoring.ms();
  return !tail.overtaken();
}

void IndexFeed::collect(uint32 count, Best& best) {
  if (quest_.query != nullptr) {
    dispatcher_.search(index_, directory_, {*quest_.query, {count, quest_.limit}}, best);
  }
  const auto segments = static_cast<uint32>(directory_.size());
  for (uint32 segment = 0; segment < segments; ++segment) {
    const DirectoryEntry& entry = directory_[segment];
    const float bound = quest_.fixed_bound(entry.dims);
    if (quest_.scores(entry.dims) || !quest_.wants(bound)) continue;
    for (uint32 slot = 0; slot < std::min(entry.rows, count); ++slot) {
      best.offer({bound, segment, slot});
    }
  }
  for (uint32 slot = 0; slot < tail_.size(); ++slot)
    best.offer({tail_[slot].bound, segments, slot});
}

ItemPointerData IndexFeed::tid_of(const Candidate& candidate) {
  pgstat_count_index_tuples(index_, 1);
  return candidate.segment == directory_.size()
             ? tail_[candidate.slot].tid
             : read_tid(index_, directory_[candidate.segment], candidate.slot);
}

}  // namespace akin::pg
