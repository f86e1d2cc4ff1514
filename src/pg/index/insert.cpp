// Inserts go to the tail. A worker seals it, except that a statement which brings many rows, or one
// that can get no worker, does that itself.

#include "src/pg/index/format.h"
#include "src/pg/index/handler.h"
#include "src/pg/index/optional_work.h"
#include "src/pg/index/tail.h"
#include "src/pg/index/upkeep.h"
#include "src/pg/index/upkeep_worker.h"
#include "src/pg/types/row_decoder.h"

extern "C" {
#include <pgstat.h>
#include <storage/latch.h>
#include <storage/predicate.h>
#include <utils/memutils.h>
}

namespace akin::pg {
namespace {

/// A statement that has filled the tail so often will take far longer than a step of upkeep. Doing
/// those itself keeps the tail, and so the file, from growing with its speed.
constexpr uint32 kBulkCalls = 2;

struct Statement {
  explicit Statement(ColumnType type) : decoder(type) {}

  RowDecoder decoder;
  uint32 calls = 0;  ///< for a seal
};

/// Does the work under the upkeep lock, unless whoever holds that seals the tail first.
void await_seal(Relation index, const std::function<void()>& work) {
  for (const uint64 serial = read_meta(index).first_serial;;) {
    if (const UpkeepLock lock(index, false); lock.is_held()) return work();
    call_server([] {
      WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, 1, PG_WAIT_EXTENSION);
      ResetLatch(MyLatch);
    });
    check_for_interrupts();
    const Meta meta = read_meta(index);
    if (meta.first_serial != serial || meta.tail.empty()) return;
  }
}

void see_to_seal(Relation index, Statement& statement) {
  const bool is_bulk = ++statement.calls >= kBulkCalls;
  if (!is_bulk && request_upkeep(index)) return;
  try_optional_work(index, [&] {
    if (is_bulk) return await_seal(index, [index] { keep_up(index); });
    if (const UpkeepLock lock(index, false); lock.is_held()) keep_up(index);
  });
}

void add_entry(Relation index, const ItemPointerData& tid, const Row& row, Statement& statement) {
  Appended appended = Appended::kNoRoom;
  while ((appended = append_to_tail(index, tid, row)) == Appended::kNoRoom) {
    await_seal(index, [index] {
      if (!keep_up(index)) seal_tail(index);
    });
  }
  if (appended == Appended::kYesAndDue) see_to_seal(index, statement);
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
