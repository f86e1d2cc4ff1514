// Inserts go to the tail. The insert that fills it seals its rows into segments.

#include "src/pg/boundary.h"
#include "src/pg/index/handler.h"
#include "src/pg/index/segments.h"
#include "src/pg/index/tail.h"
#include "src/pg/types/vector_decoder.h"

extern "C" {
#include <utils/memutils.h>
}

namespace akin::pg {
namespace {

/// Room for any tail at once.
constexpr size_t kSealingBytes = size_t{16} << 20;

/// Offers the newest centre for rows of `dims`, so that a query is quantised once for them all.
void suggest_centre(Relation index, const Meta& meta, uint32 dims, Packer& packer) {
  auto& directory = *make_owned<Directory>();
  read_directory(index, meta, directory);
  const auto newest = std::find_if(directory.rbegin(), directory.rend(),
                                   [dims](const auto& entry) { return entry.dims == dims; });
  if (dims == 0 || newest == directory.rend()) return;
  const size_t bytes = segment_prefix_bytes(dims);
  const std::span prefix(static_cast<std::byte*>(palloc(bytes)), bytes);
  read_segment(index, *newest, prefix);
  packer.suggest(read_centre(prefix, dims));
}

void seal_tail(Relation index, Meta& meta) {
  Packer& packer = *make_owned<Packer>(kSealingBytes);
  uint32 dims = 0;
  for (TailReader tail(index, meta); tail.next();) {
    dims = std::max<uint32>(dims, tail.values().size());
    if (const PackedSegment* segment = packer.add(label_of(tail.tid()), tail.values())) {
      write_segment(index, meta, *segment);
    }
  }
  suggest_centre(index, meta, dims, packer);
  while (const PackedSegment* segment = packer.flush()) write_segment(index, meta, *segment);
  reset_tail(meta);
}

}  // namespace

bool insert_into_index(Relation index, Datum* values, bool* nulls, ItemPointer tid,
                       Relation /*heap*/, IndexUniqueCheck /*check*/, bool /*unchanged*/,
                       IndexInfo* info) {
  MemoryContext caller = MemoryContextSwitchTo(info->ii_Context);
  if (info->ii_AmCache == nullptr)
    info->ii_AmCache = make_owned<VectorDecoder>(indexed_type(index));
  auto& decoder = *static_cast<VectorDecoder*>(info->ii_AmCache);
  MemoryContext context = AllocSetContextCreate(caller, "akin insert", ALLOCSET_DEFAULT_SIZES);
  MemoryContextSwitchTo(context);
  const Floats row = nulls[0] ? Floats() : decoder.decode(PG_DETOAST_DATUM(values[0]));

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
