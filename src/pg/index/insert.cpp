// Inserts go to the tail. The insert that fills it seals its rows into segments.

#include "src/pg/boundary.h"
#include "src/pg/index/format.h"
#include "src/pg/index/handler.h"
#include "src/pg/index/tail.h"
#include "src/pg/types/row_decoder.h"

extern "C" {
#include <storage/predicate.h>
#include <utils/memutils.h>
}

namespace akin::pg {
namespace {

void add_entry(Relation index, const ItemPointerData& tid, const Row& row) {
  lock_writers(index);
  Meta meta = read_meta(index);
  append_to_tail(index, meta, tid, row);
  if (tail_is_full(meta)) seal_tail(index, meta);
  write_meta(index, meta);
  unlock_writers(index);
}

}  // namespace

bool insert_into_index(Relation index, Datum* values, bool* nulls, ItemPointer tid,
                       Relation /*heap*/, IndexUniqueCheck /*check*/, bool /*unchanged*/,
                       IndexInfo* info) {
  MemoryContext caller = MemoryContextSwitchTo(info->ii_Context);
  if (info->ii_AmCache == nullptr) info->ii_AmCache = make_owned<RowDecoder>(indexed_type(index));
  auto& decoder = *static_cast<RowDecoder*>(info->ii_AmCache);
  MemoryContext context = AllocSetContextCreate(caller, "akin insert", ALLOCSET_DEFAULT_SIZES);
  MemoryContextSwitchTo(context);
  const Row row = decoder.read(values[0], nulls[0], nullptr);

  if (has_current_format(index)) {
    add_entry(index, *tid, row);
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
