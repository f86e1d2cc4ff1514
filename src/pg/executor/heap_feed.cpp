#include "src/pg/executor/heap_feed.h"

namespace akin::pg {
namespace {

/// A batch of sequences must be large for its length bins to need little padding.
constexpr size_t kSequenceBudget = size_t{16} << 20;

}  // namespace

uint64 HeapFeed::survey() {
  dispatcher_.check_device();
  const size_t budget = static_cast<size_t>(work_mem) << 10;
  if (quest_->scheme) {
    packer_.emplace(std::max(budget, kSequenceBudget));
  } else if (!EngineLink::is_optional()) {
    packer_.emplace(budget);
  } else {
    statistics().fall_back("rows that are read once score faster in place than they travel");
  }

  const kernels::Stopwatch passing;
  uint64 rows = 0;
  for (; pass_.next(); ++rows) {
    add_row(ItemPointerGetBlockNumber(&pass_.tid()), pass_.tid().ip_posid,
            pass_.read(column_, decoder_));
  }
  if (!packer_) statistics().timing.kernel_ms += passing.ms();
  finish_rows();
  statistics().scored += rows;
  return rows;
}

ItemPointerData HeapFeed::tid_of(const Candidate& candidate) {
  ItemPointerData tid;
  ItemPointerSet(&tid, candidate.segment, candidate.slot);
  return tid;
}

}  // namespace akin::pg
