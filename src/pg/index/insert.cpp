// Inserts go to the tail. The insert that fills it seals its rows into segments.

#include "src/pg/boundary.h"
#include "src/pg/index/handler.h"
#include "src/pg/index/segments.h"
#include "src/pg/index/tail.h"
#include "src/pg/types/row_decoder.h"

extern "C" {
#include <utils/memutils.h>
}

namespace akin::pg {
namespace {

/// Offers the newest centre for rows of `dims`, so that a query is quantised once for them all.
void suggest_centre(Relation index, const Meta& meta, uint32 dims, Packer& packer) {
  auto& directory = *make_owned<Directory>();
  read_directory(index, meta, directory);
  const auto newest = std::find_if(directory.rbegin(), directory.rend(),
                                   [dims](const auto& entry) { return entry.shape == dims; });
  if (newest == directory.rend()) return;
  const size_t bytes = vector_prefix_bytes(dims);
  const std::span prefix(static_cast<std::byte*>(palloc(bytes)), bytes);
  read_segment(index, *newest, prefix);
  packer.suggest({prefix, nullptr});
}

void seal_tail(Relation index, Meta& meta) {
  Packer& packer = *make_owned<Packer>(kTailPackingBytes);
  uint32 shape = kNullShape;
  for (TailReader tail(index, meta); tail.next();) {
    shape = std::max(shape, tail.row().shape);
    if (const PackedSegment* segment = packer.add(label_of(tail.tid()), tail.row())) {
      write_segment(index, meta, *segment);
    }
  }
  if (is_vector_shape(shape)) suggest_centre(index, meta, shape, packer);
  while (const PackedSegment* segment = packer.flush()) write_segment(index, meta, *segment);
  reset_tail(meta);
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
