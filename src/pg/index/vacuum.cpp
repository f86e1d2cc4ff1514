// VACUUM clears the TIDs of dead rows in place. Their codes stay until a purge or a merge.

#include "src/pg/index/format.h"
#include "src/pg/index/handler.h"
#include "src/pg/index/optional_work.h"
#include "src/pg/index/tail.h"
#include "src/pg/index/upkeep.h"

namespace akin::pg {
namespace {

/// Each pass sweeps what upkeep wrote during the last, so that little is left to do under its lock.
constexpr int kUnlockedPasses = 3;
/// For each row that it removes, VACUUM may rewrite so many. In the long run, one row in four of a
/// region is then dead when that is purged.
constexpr int64 kPurgedPerRemoved = 4;
/// Credit is saved up for a region or two, and no more, or one VACUUM could spend that of many.
constexpr int64 kMostSavedCredit = 3 * kMaxSegmentRows / 2;
/// VACUUM also seals a tail of more than this, which an index at rest would otherwise keep.
constexpr size_t kLongTailPages = 4;

class Sweep {
 public:
  Sweep(IndexVacuumInfo& info, IndexBulkDeleteCallback is_dead, void* state)
      : info_(info), is_dead_(is_dead), state_(state) {}

  /// Returns how many entries it cleared.
  uint64 run() {
    for (int pass = 0; pass < kUnlockedPasses && sweep_new_segments(true) > 0; ++pass) {
    }
    // With this lock, no step can have copied a TID and not yet published it.
    const UpkeepLock lock(info_.index, true);
    sweep_new_segments(false);
    sweep_tail(info_.index, read_meta(info_.index),
               [this](const ItemPointerData& tid) { return removes(tid); });
    return removed_;
  }

  /// Tells upkeep what has been cleared, unless a step has rewritten it since.
  void record() const {
    const UpkeepLock lock(info_.index, true);
    Revision revision(info_.index);
    for (uint32 number = 0; number < revision.manifest().segments().size(); ++number) {
      const auto found = dead_.find(revision.manifest().segments()[number].pages->id());
      if (found != dead_.end()) revision.set_dead(number, found->second);
    }
    revision.set_purge_credit(std::min(revision.version().meta.purge_credit, kMostSavedCredit) +
                              kPurgedPerRemoved * static_cast<int64>(removed_));
    revision.publish();
  }

  bool has_found_dead_rows() const {
    return removed_ > 0 ||
           std::ranges::any_of(dead_, [](const auto& each) { return each.second > 0; });
  }

 private:
  bool removes(ItemPointerData tid) {
    bool dead = false;
    const auto ask = [&] { dead = is_dead_(&tid, state_); };
    if (ItemPointerIsValid(&tid)) call_server(std::cref(ask));
    removed_ += dead ? 1 : 0;
    return dead;
  }

  size_t sweep_new_segments(bool pauses) {
    const IndexVersion version = read_version(info_.index);
    const size_t before = dead_.size();
    for (const Manifest::Entry& entry : version.manifest().segments()) {
      if (!dead_.contains(entry.pages->id()))
        dead_[entry.pages->id()] = sweep(*entry.pages, pauses);
    }
    return dead_.size() - before;
  }

  /// Returns how many of its TIDs are clear.
  uint32 sweep(const SegmentPages& segment, bool pauses) {
    uint32 clear = 0;
    std::vector<size_t> offsets;
    for (uint32 slot = 0; slot < segment.header().rows; offsets.clear()) {
      if (pauses) call_server(vacuum_pause);
      auto locked = segment.lock_tids(info_.index, slot, Access::kWrite, info_.strategy);
      if (!locked) {
        require_dropped(info_.index, segment);
        break;
      }
      auto& [page, tids] = *locked;
      for (const ItemPointerData& tid : tids) {
        clear += ItemPointerIsValid(&tid) ? 0 : 1;
        if (removes(tid))
          offsets.push_back(reinterpret_cast<const std::byte*>(&tid) - page.contents().data());
      }
      slot += tids.size();
      clear += offsets.size();
      if (offsets.empty()) continue;
      page.edit(page.contents().size(), [&offsets](std::byte* contents) {
        for (const size_t offset : offsets)
          ItemPointerSetInvalid(reinterpret_cast<ItemPointerData*>(contents + offset));
      });
    }
    return clear;
  }

  IndexVacuumInfo& info_;
  IndexBulkDeleteCallback is_dead_;
  void* state_;
  std::map<SegmentId, uint32> dead_;  // of the segments that have been swept
  uint64 removed_ = 0;
};

/// Does what is due, a step at a time. That includes the seals that inserts need meanwhile. Once
/// new rows come, their upkeep would never end, and those who bring them see to it.
void catch_up(Relation index) {
  const Meta at_start = read_meta(index);
  if (at_start.tail.size() > kLongTailPages) {
    const UpkeepLock lock(index, true);
    seal_tail(index);
  }
  for (bool more = true; more; call_server(vacuum_pause)) {
    const UpkeepLock lock(index, true);
    more = purge_once(index);
    if (keep_up(index) &&
        read_meta(index).first_serial <= at_start.first_serial + at_start.tail.size())
      more = true;
  }
}

void count_rows_and_pages(Relation index, IndexBulkDeleteResult& stats) {
  const UpkeepLock lock(index, true);
  const IndexContents contents(index, Access::kSkipChecksum);
  const Manifest& manifest = contents.version.manifest();
  uint64 rows = contents.tail.rows().size();
  for (const Shape shape : manifest.shapes()) rows += manifest.set_of(shape).live_rows();
  stats.num_index_tuples = static_cast<double>(rows);
  stats.estimated_count = false;
  stats.pages_deleted = stats.pages_free =
      Revision(index).free_pages() + contents.version.meta.spare.size();
}

}  // namespace

IndexBulkDeleteResult* vacuum_index(IndexVacuumInfo* info, IndexBulkDeleteResult* stats,
                                    IndexBulkDeleteCallback is_dead, void* state) {
  if (!has_current_format(info->index)) {
    abandon(info->index);  // its entries will point to slots that other rows reuse
    return stats;
  }
  if (stats == nullptr) stats = static_cast<IndexBulkDeleteResult*>(palloc0(sizeof *stats));
  Sweep& sweep = *make_owned<Sweep>(*info, is_dead, state);
  stats->tuples_removed += static_cast<double>(sweep.run());
  if (sweep.has_found_dead_rows()) try_optional_work(info->index, [&sweep] { sweep.record(); });
  stats->num_pages = RelationGetNumberOfBlocks(info->index);
  return stats;
}

IndexBulkDeleteResult* finish_vacuum(IndexVacuumInfo* info, IndexBulkDeleteResult* stats) {
  // Autovacuum may only ever analyse a table that grows, but a user's ANALYZE should stay quick.
  if (info->analyze_only && !in_autovacuum()) return stats;
  if (!has_current_format(info->index)) return stats;
  if (stats == nullptr) stats = static_cast<IndexBulkDeleteResult*>(palloc0(sizeof *stats));
  stats->num_index_tuples = info->num_heap_tuples;
  stats->estimated_count = true;
  try_optional_work(info->index, [info] {
    if (!info->analyze_only) return catch_up(info->index);
    // An ANALYZE holds back the cleanup of other tables, so it takes one turn.
    if (const UpkeepLock lock(info->index, false); lock.is_held()) keep_up(info->index);
  });
  try_optional_work(info->index, [&] { count_rows_and_pages(info->index, *stats); });
  stats->num_pages = RelationGetNumberOfBlocks(info->index);
  return stats;
}

}  // namespace akin::pg
