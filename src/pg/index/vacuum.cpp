// VACUUM clears the TIDs of dead rows in place. Their codes stay until compaction.

#include "src/pg/boundary.h"
#include "src/pg/index/chain.h"
#include "src/pg/index/compaction.h"
#include "src/pg/index/format.h"
#include "src/pg/index/handler.h"
#include "src/pg/index/segments.h"
#include "src/pg/index/space.h"

namespace akin::pg {
namespace {

struct Sweep {
  IndexVacuumInfo* info;
  IndexBulkDeleteResult* stats;
  IndexBulkDeleteCallback is_dead;
  void* state;

  /// Counts the row, and returns whether its TID is to be cleared.
  bool removes(ItemPointerData tid) const {
    if (!ItemPointerIsValid(&tid)) return false;
    const bool dead = is_dead(&tid, state);
    ++(dead ? stats->tuples_removed : stats->num_index_tuples);
    return dead;
  }
};

void sweep_tail(const Sweep& sweep, const Meta& meta) {
  ChainReader tail(sweep.info->index, meta, PageKind::kTail, Access::kWrite);
  while (!tail.at_end()) {
    TailHeader header;
    tail.read(&header, sizeof header);
    if (sweep.removes(header.tid)) {
      ItemPointerSetInvalid(&header.tid);
      tail.overwrite(std::as_bytes(std::span(&header, 1)));
    }
    uint32 bytes = 0;
    tail.read(&bytes, sizeof bytes);
    tail.read(nullptr, TailHeader::padded(bytes));
  }
  tail.close();
}

void sweep_segment(const Sweep& sweep, const DirectoryEntry& entry) {
  Relation index = sweep.info->index;
  for (uint32 first = 0; first < entry.rows; first += kTidsPerPage) {
    vacuum_pause();
    const Buffer buffer = lock_tid_page(index, entry, first, Access::kWrite, sweep.info->strategy);
    std::optional<PageEdit> edit;
    for (size_t i = 0; i < std::min<size_t>(kTidsPerPage, entry.rows - first); ++i) {
      if (!sweep.removes(tids_of(BufferGetPage(buffer))[i])) continue;
      if (!edit) edit.emplace(index, buffer);
      ItemPointerSetInvalid(&tids_of(edit->page())[i]);
    }
    if (edit) edit->apply();
    UnlockReleaseBuffer(buffer);
  }
}

}  // namespace

IndexBulkDeleteResult* vacuum_index(IndexVacuumInfo* info, IndexBulkDeleteResult* stats,
                                    IndexBulkDeleteCallback is_dead, void* state) {
  if (!has_current_format(info->index)) {
    abandon(info->index);  // its entries will point to slots that other rows reuse
    return stats;
  }
  if (stats == nullptr) stats = static_cast<IndexBulkDeleteResult*>(palloc0(sizeof *stats));
  stats->num_index_tuples = 0;
  const Sweep sweep{info, stats, is_dead, state};

  lock_writers(info->index);
  const Meta meta = read_meta(info->index);
  sweep_tail(sweep, meta);
  unlock_writers(info->index);

  auto& directory = *make_owned<Directory>();
  read_directory(info->index, meta, directory);
  for (const DirectoryEntry& entry : directory) sweep_segment(sweep, entry);
  stats->num_pages = RelationGetNumberOfBlocks(info->index);
  return stats;
}

IndexBulkDeleteResult* finish_vacuum(IndexVacuumInfo* info, IndexBulkDeleteResult* stats) {
  // Autovacuum may only ever analyse a table that grows, but a user's ANALYZE should stay quick.
  if (info->analyze_only && !in_autovacuum()) return stats;
  if (!has_current_format(info->index)) return stats;
  if (stats == nullptr) stats = static_cast<IndexBulkDeleteResult*>(palloc0(sizeof *stats));
  const std::optional<double> live = compact(info->index);
  stats->num_index_tuples = live.value_or(info->num_heap_tuples);
  stats->estimated_count = !live;
  stats->num_pages = RelationGetNumberOfBlocks(info->index);
  Meta meta = read_meta(info->index);
  const FreePages free = count_free_pages(info->index, meta);
  stats->pages_free = free.reusable;
  stats->pages_deleted = free.reusable + free.retired;
  return stats;
}

}  // namespace akin::pg
