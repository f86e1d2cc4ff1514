#include "src/pg/executor/segment_feed.h"

#include "src/pg/index/tail.h"

extern "C" {
#include <storage/predicate.h>
}

namespace akin::pg {

void SegmentFeed::read_index(Snapshot snapshot, const std::function<void()>& restart,
                             const std::function<void(const ItemPointerData&, const Row&)>& visit) {
  Relation index = segments_.index;
  // Any new row could be a nearest one, so a serializable scan conflicts with every insert.
  PredicateLockRelation(index, snapshot);
  for (;;) {
    const Meta meta = read_meta(index);
    restart();
    if (meta.tail_rows > 0) {
      TailReader tail(index, meta);
      while (tail.next()) visit(tail.tid(), tail.row());
      if (tail.overtaken()) continue;
    }
    return read_directory(index, meta, segments_.directory);
  }
}

void SegmentFeed::search_segments(uint32 count, CandidateSink& sink) {
  quest_->search.selection.count = count;
  dispatcher_.start(segments_, {&quest_->search, 1}, false);
  dispatcher_.finish(sink);
}

void SegmentFeed::offer_unscored(uint32 count) {
  for (uint32 segment = 0; segment < segments_.directory.size(); ++segment) {
    const DirectoryEntry& entry = segments_.directory[segment];
    const float bound = quest_->fixed_bound(entry.shape);
    if (quest_->scores(entry.shape) || !quest_->wants(bound)) continue;
    for (uint32 slot = 0; slot < std::min(entry.rows, count); ++slot) offer({bound, segment, slot});
  }
}

uint64 SegmentFeed::segment_rows() const {
  uint64 rows = 0;
  for (const DirectoryEntry& entry : segments_.directory) rows += entry.rows;
  return rows;
}

ItemPointerData SegmentFeed::tid_in_index(const Candidate& candidate) const {
  return read_tid(segments_.index, segments_.directory[candidate.segment], candidate.slot);
}

}  // namespace akin::pg
