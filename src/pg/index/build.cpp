// CREATE INDEX: one pass over the table, which seals every row. Vectors are arranged afterwards.

#include <thread>

#include "src/core/segment/packer.h"
#include "src/pg/index/handler.h"
#include "src/pg/index/row_staging.h"
#include "src/pg/index/upkeep.h"
#include "src/pg/types/row_decoder.h"

extern "C" {
#include <access/tableam.h>
#include <commands/progress.h>
#include <utils/backend_progress.h>
#include <utils/memutils.h>
}

namespace akin::pg {
namespace {

struct Build {
  explicit Build(ColumnType type) : decoder(type) {}

  Detoaster detoaster{Detoaster::kTableOrder};
  RowDecoder decoder;
  Packer packer{static_cast<size_t>(maintenance_work_mem) << 10};
  RowStaging staging;
  std::optional<Revision> revision;
  MemoryContext row_context = nullptr;
  int64 rows = 0;

  void take(const PackedSegment& segment) {
    if (segment.shape.kind == Kind::kDense)
      return staging.add(view_segment(segment.bytes), segment.labels);
    revision->add(segment);
  }
};

/// The backend's own, and one in place of each parallel worker that the settings would allow.
size_t build_threads() {
  const auto workers =
      static_cast<size_t>(std::min(max_parallel_maintenance_workers, max_parallel_workers));
  return std::min<size_t>(1 + workers, std::max(1U, std::thread::hardware_concurrency()));
}

void add_row(Relation /*index*/, ItemPointer tid, Datum* values, bool* nulls, bool /*alive*/,
             void* state) {
  Build& build = *static_cast<Build*>(state);
  MemoryContext caller = MemoryContextSwitchTo(build.row_context);
  const Row row = build.decoder.read(values[0], nulls[0], &build.detoaster);
  if (const PackedSegment* segment = build.packer.add(label_of(*tid), row)) {
    build.take(*segment);
  }
  MemoryContextSwitchTo(caller);
  MemoryContextReset(build.row_context);
  pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, ++build.rows);
}

}  // namespace

IndexBuildResult* build_index(Relation heap, Relation index, IndexInfo* info) {
  auto* result = static_cast<IndexBuildResult*>(palloc(sizeof(IndexBuildResult)));
  MemoryContext context =
      AllocSetContextCreate(CurrentMemoryContext, "akin build", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(context);
  Build& build = *make_owned<Build>(indexed_type(index));
  build.row_context = AllocSetContextCreate(context, "akin build row", ALLOCSET_DEFAULT_SIZES);
  create_meta(index, MAIN_FORKNUM);
  build.revision.emplace(index);

  pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, kPackingPhase);
  pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_TOTAL,
                               static_cast<int64>(std::max(0.0F, heap->rd_rel->reltuples)));
  result->heap_tuples =
      table_index_build_scan(heap, index, info, true, true, callback<add_row>, &build, nullptr);
  result->index_tuples = static_cast<double>(build.rows);
  build.detoaster.close();
  while (const PackedSegment* segment = build.packer.flush()) {
    build.take(*segment);
  }
  const size_t budget = static_cast<size_t>(maintenance_work_mem) << 10;
  build.packer = Packer(budget);  // which frees its buffers
  build.staging.arrange_all(budget, *build.revision, build_threads());
  build.revision->publish();
  finish_build(index, build_threads());

  MemoryContextSwitchTo(caller);
  MemoryContextDelete(context);
  return result;
}

}  // namespace akin::pg
