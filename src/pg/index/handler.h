// The akin access method. It only stores: searching is the executor node's job.
#pragma once

#include "src/pg/types/catalog.h"

extern "C" {
#include <access/amapi.h>
#include <nodes/execnodes.h>
}

namespace akin::pg {

bool is_akin_index(Oid access_method);

/// Raises an error for a column that the index does not take.
ColumnType indexed_type(Relation index);

inline constexpr int64 kPackingPhase = 2;  ///< in pg_stat_progress_create_index

IndexBuildResult* build_index(Relation heap, Relation index, IndexInfo* info);

bool insert_into_index(Relation index, Datum* values, bool* nulls, ItemPointer tid, Relation heap,
                       IndexUniqueCheck check, bool unchanged, IndexInfo* info);

IndexBulkDeleteResult* finish_vacuum(IndexVacuumInfo* info, IndexBulkDeleteResult* stats);
IndexBulkDeleteResult* vacuum_index(IndexVacuumInfo* info, IndexBulkDeleteResult* stats,
                                    IndexBulkDeleteCallback is_dead, void* state);

}  // namespace akin::pg
