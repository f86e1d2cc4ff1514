// Inserts go to the tail, and a worker seals it. A statement does that itself if it can get no
// worker, or if it brings many rows faster than the worker takes them.

#include "src/pg/index/format.h"
#include "src/pg/index/handler.h"
#include "src/pg/index/optional_work.h"
#include "src/pg/index/tail.h"
#include "src/pg/index/upkeep.h"
#include "src/pg/index/upkeep_worker.h"
#include "src/pg/types/row_decoder.h"

extern "C" {
#include <storage/predicate.h>
#include <utils/memutils.h>
}

namespace akin::pg {
namespace {

/// A statement with so many rows is a load, for which throughput counts and latency does not.
constexpr uint64 kBulkRows = 64;
/// A load waits once the tail has this share of the file, which would otherwise grow with its
/// speed.
constexpr uint32 kBacklogShare = 16;

struct Statement {
  explicit Statement(ColumnType type) : decoder(type) {}

  RowDecoder decoder;
  uint64 rows = 0;
};

/// Does the work under the upkeep lock, unless whoever holds that seals the tail first.
void await_seal(Relation index, const std::function<void()>& work) {
  for (const uint64 serial = read_meta(index).first_serial;;) {
    if (const UpkeepLock lock(index, false); lock.is_held()) return work();
    call_server([] { nap(1); });
    check_for_interrupts();
    const Meta meta = read_meta(index);
    if (meta.first_serial != serial || meta.tail.empty()) return;
  }
}

bool has_backlog(Relation index) {
  const size_t pages = Metapage(index, BUFFER_LOCK_SHARE).tail().size();
  return pages > RelationGetNumberOfBlocks(index) / kBacklogShare;
}

void see_to_seal(Relation index, const Statement& statement, Appended call) {
  const bool waits = statement.rows >= kBulkRows && has_backlog(index);
  if (!waits &&
      (call == Appended::kYesAndOverdue ? has_upkeep_worker(index) : request_upkeep(index)))
    return;
  try_optional_work(index, [&] {
    if (waits) return await_seal(index, [index] { keep_up(index); });
    if (const UpkeepLock lock(index, false); lock.is_held()) keep_up(index);
  });
  if (waits) request_upkeep(index);  // for what is left, should the load end now
}

void add_entry(Relation index, const ItemPointerData& tid, const Row& row, Statement& statement) {
  Appended appended = Appended::kNoRoom;
  while ((appended = append_to_tail(index, tid, row)) == Appended::kNoRoom) {
    await_seal(index, [index] {
      const uint64 serial = read_meta(index).first_serial;
      try_optional_work(index, [index] { keep_up(index); });
      if (read_meta(index).first_serial == serial) seal_tail(index);
    });
  }
  ++statement.rows;
  if (appended != Appended::kYes) see_to_seal(index, statement, appended);
}

}  // namespace

bool insert_into_index(Relation index, Datum* values, bool* nulls, ItemPointer tid,
                       Relation /*heap*/, IndexUniqueCheck /*check*/, bool /*unchanged*/,
                       IndexInfo* info) {
  MemoryContext caller = MemoryContextSwitchTo(info->ii_Context);
  if (info->ii_AmCache == nullptr) info->ii_AmCache = make_owned<Statement>(indexed_type(index));
  auto& statement = *static_cast<Statement*>(info->ii_AmCache);
  MemoryContext context = AllocSetContextCreate(caller, "akin insert", ALLOCSET_DEFAULT_SIZES);
  MemoryContextSwitchTo(context);
  const Row row = statement.decoder.read(values[0], nulls[0], nullptr);

  if (has_current_format(index)) {
    add_entry(index, *tid, row, statement);
  } else {
    abandon(index);
  }
  // A serializable scan takes its predicate lock and then reads the metapage. Checking after the
  // write means that either this finds the lock, or the scan finds the entry.
  CheckForSerializableConflictIn(index, nullptr, InvalidBlockNumber);

  MemoryContextSwitchTo(caller);
  MemoryContextDelete(context);
  return false;
}

}  // namespace akin::pg
