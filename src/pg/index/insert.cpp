// Inserts go to the tail. The insert that fills it seals its rows into segments.

#include "src/pg/boundary.h"
#include "src/pg/index/handler.h"
#include "src/pg/index/tail.h"
#include "src/pg/types/row_decoder.h"

extern "C" {
#include <utils/memutils.h>
}

namespace akin::pg {

bool insert_into_index(Relation index, Datum* values, bool* nulls, ItemPointer tid,
                       Relation /*heap*/, IndexUniqueCheck /*check*/, bool /*unchanged*/,
                       IndexInfo* info) {
  MemoryContext caller = MemoryContextSwitchTo(info->ii_Context);
  if (info->ii_AmCache == nullptr) info->ii_AmCache = make_owned<RowDecoder>(indexed_type(index));
  auto& decoder = *static_cast<RowDecoder*>(info->ii_AmCache);
  MemoryContext context = AllocSetContextCreate(caller, "akin insert", ALLOCSET_DEFAULT_SIZES);
  MemoryContextSwitchTo(context);
  const Row row = decoder.read(values[0], nulls[0], nullptr);

  lock_writers(index);
  Meta meta = read_meta(index);
  append_to_tail(index, meta, *tid, row);
  if (tail_is_full(meta)) seal_tail(index, meta);
  write_meta(index, meta);
  unlock_writers(index);

  MemoryContextSwitchTo(caller);
  MemoryContextDelete(context);
  return false;
}

}  // namespace akin::pg
