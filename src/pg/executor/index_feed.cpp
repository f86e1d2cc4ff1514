#include "src/pg/executor/index_feed.h"

#include "src/pg/index/tail.h"

extern "C" {
#include <pgstat.h>
#include <storage/predicate.h>
}

namespace akin::pg {
namespace {

/// The tail's number among the segments.
constexpr uint32 kTail = UINT32_MAX;

}  // namespace

uint64 IndexFeed::survey() {
  // Any new row could be a nearest one, so a serializable scan conflicts with every insert.
  PredicateLockRelation(index_, snapshot_);
  pgstat_count_index_scan(index_);
  Meta meta = read_meta(index_);
  while (!score_tail(meta)) {
    close();
    meta = read_meta(index_);
  }
  finish_rows();
  read_directory(index_, meta, directory_);
  if (quest_->search.shape() == kNullShape) dispatcher_.check_device();
  if (quest_->scores(kSequenceShape)) dispatcher_.search(index_, directory_, quest_->search, *this);

  uint64 rows = meta.tail_rows;
  for (const DirectoryEntry& entry : directory_) rows += entry.rows;
  return rows;
}

/// False if the tail was sealed meanwhile.
bool IndexFeed::score_tail(const Meta& meta) {
  tail_.clear();
  if (meta.tail_rows == 0) return true;
  const kernels::Stopwatch scoring;
  // The packer takes it all, so that nothing waits for the engine while it holds a page.
  if (quest_->scores(kSequenceShape)) packer_.emplace(kTailPackingBytes);
  TailReader tail(index_, meta);
  while (tail.next()) {
    add_row(kTail, tail_.size(), tail.row());
    tail_.push_back(tail.tid());
  }
  statistics().scored += meta.tail_rows;
  statistics().timing.kernel_ms += scoring.ms();
  return !tail.overtaken();
}

void IndexFeed::collect(uint32 count) {
  if (quest_->query) {
    quest_->search.selection.count = count;
    dispatcher_.search(index_, directory_, quest_->search, *this);
  }
  for (uint32 segment = 0; segment < directory_.size(); ++segment) {
    const DirectoryEntry& entry = directory_[segment];
    const float bound = quest_->fixed_bound(entry.shape);
    if (quest_->scores(entry.shape) || !quest_->wants(bound)) continue;
    for (uint32 slot = 0; slot < std::min(entry.rows, count); ++slot) offer({bound, segment, slot});
  }
}

ItemPointerData IndexFeed::tid_of(const Candidate& candidate) {
  pgstat_count_index_tuples(index_, 1);
  return candidate.segment == kTail
             ? tail_[candidate.slot]
             : read_tid(index_, directory_[candidate.segment], candidate.slot);
}

}  // namespace akin::pg
