#include "src/pg/index/publish.h"

#include "src/pg/boundary.h"
#include "src/pg/index/space.h"
#include "src/pg/index/tail.h"

extern "C" {
#include <access/xact.h>
#include <catalog/storage.h>
#include <storage/lmgr.h>
}

namespace akin::pg {
namespace {

/// Space is reclaimed once the unused pages are this share of the used ones, and so many.
constexpr double kWastedShare = 0.5;
constexpr BlockNumber kFewestWasted = 32;
constexpr int kLockAttempts = 100;
constexpr long kLockWaitMicroseconds = 5000;

/// Without joining the queue, so that no query waits behind it. A standby takes the lock too.
bool lock_out_queries(Relation index) {
  for (int attempt = 0; attempt < kLockAttempts; ++attempt) {
    if (ConditionalLockRelation(index, AccessExclusiveLock)) return true;
    CHECK_FOR_INTERRUPTS();
    pg_usleep(kLockWaitMicroseconds);
  }
  return false;
}

/// Cuts off the free pages at the end.
bool truncate(Relation index) {
  if (!lock_out_queries(index)) return false;
  Meta meta = read_meta(index);
  end_retirement(meta);
  if (meta.free_count > 0) {
    const Extent last = meta.free[meta.free_count - 1];
    if (last.first + last.count == meta.allocated) {
      meta.allocated = last.first;
      --meta.free_count;
    }
  }
  write_meta(index, meta);
  if (RelationGetNumberOfBlocks(index) > meta.allocated) RelationTruncate(index, meta.allocated);
  UnlockRelation(index, AccessExclusiveLock);
  return true;
}

}  // namespace

void Revision::add(const PackedSegment& segment) {
  lock_writers(index_);
  Meta meta = read_meta(index_);
  DirectoryEntry entry = write_pages(index_, meta, segment);
  entry.arranged = 1;
  write_meta(index_, meta);
  unlock_writers(index_);
  keep(entry);
}

void Revision::lower(const DirectoryEntry& entry) {
  vacuum_pause();
  DirectoryEntry moved = entry;
  lock_writers(index_);
  Meta meta = read_meta(index_);
  if (const Extent* free = find_free_pages(meta, entry.pages());
      free != nullptr && free->first < entry.first) {
    moved.first = allocate_pages(meta, entry.pages());
    copy_pages(index_, entry, moved.first);
    write_meta(index_, meta);
  }
  unlock_writers(index_);
  keep(moved);
}

void Revision::publish(const std::function<void(Meta&)>& change) {
  lock_writers(index_);
  Meta meta = read_meta(index_);
  seal_tail(index_, meta);
  read_directory(index_, meta, current_);
  entries_.insert(entries_.end(), current_.begin() + static_cast<ptrdiff_t>(replaced_),
                  current_.end());

  // Both chains start afresh, so that the pages in use are just those listed here.
  meta.tail = Chain::empty(meta.tail.stamp);
  meta.directory = Chain::empty(meta.directory.stamp + 1);
  const Bytes bytes = std::as_bytes(std::span(entries_));
  for (size_t at = 0; at < bytes.size(); at += kPageCapacity) {
    append_to_chain(index_, meta, PageKind::kDirectory,
                    bytes.subspan(at, std::min(kPageCapacity, bytes.size() - at)));
    used_.push_back({meta.directory.last, 1});
  }
  for (const DirectoryEntry& entry : entries_) used_.push_back({entry.first, entry.pages()});
  retire_all_but(meta, used_);
  change(meta);
  write_meta(index_, meta);
  start_retirement(meta);
  write_meta(index_, meta);
  unlock_writers(index_);
}

void reclaim_space(Relation index) {
  auto& directory = *make_owned<Directory>();
  const auto republish = [&](bool lowering) {
    read_directory(index, read_meta(index), directory);
    Revision& revision = *make_owned<Revision>(index, directory.size());
    for (const DirectoryEntry& entry : directory)
      lowering ? revision.lower(entry) : revision.keep(entry);
    revision.publish([](Meta& /*meta*/) {});
  };
  // Twice, since what one round moves may leave a few pages of its directory at the end.
  for (int round = 0; round < 2; ++round) {
    const Meta meta = read_meta(index);
    read_directory(index, meta, directory);
    BlockNumber used = 1 + meta.directory.pages + meta.tail.pages;
    for (const DirectoryEntry& entry : directory) used += entry.pages();
    BlockNumber listed = 0;
    for (const Extent& extent : std::span(meta.free, meta.free_count)) listed += extent.count;
    if (meta.allocated - used < std::max<double>(kFewestWasted, kWastedShare * used)) return;

    // A revision that failed left pages that are neither used nor listed.
    if (meta.allocated - used - listed >= kFewestWasted) republish(false);
    // The lock needs a transaction id, which a parallel VACUUM cannot be given.
    if (IsInParallelMode() || !truncate(index)) return;
    republish(true);
    if (!truncate(index)) return;
  }
}

}  // namespace akin::pg
