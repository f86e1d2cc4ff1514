// What an update script calls to rebuild the database's indexes of other formats.

#include "src/pg/boundary.h"
#include "src/pg/index/format.h"

extern "C" {
#include <access/heapam.h>
#include <access/tableam.h>
#include <access/xact.h>
#include <catalog/index.h>
#include <catalog/namespace.h>
#include <commands/defrem.h>
#include <commands/extension.h>
#include <storage/lmgr.h>
#include <utils/lsyscache.h>
}

namespace akin::pg {
namespace {

/// The akin indexes that have pages which this session can read.
List* list_indexes() {
  const Oid access_method = get_index_am_oid("akin", false);
  List* indexes = NIL;
  Relation catalog = table_open(RelationRelationId, AccessShareLock);
  TableScanDesc scan = table_beginscan_catalog(catalog, 0, nullptr);
  while (HeapTuple row = heap_getnext(scan, ForwardScanDirection)) {
    const auto* relation = reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
    if (relation->relam == access_method && relation->relkind == RELKIND_INDEX &&
        !isOtherTempNamespace(relation->relnamespace)) {
      indexes = lappend_oid(indexes, relation->oid);
    }
  }
  table_endscan(scan);
  table_close(catalog, AccessShareLock);
  return indexes;
}

/// An invalid index is left as it is. A rebuild would make it valid, or fail as its build did.
bool needs_rebuild(Oid table, Oid oid) {
  LockRelationOid(table, AccessShareLock);
  Relation index = try_relation_open(oid, AccessShareLock);
  const bool needed = index != nullptr && index->rd_index->indisvalid && !has_current_format(index);
  if (index != nullptr) relation_close(index, AccessShareLock);
  UnlockRelationOid(table, AccessShareLock);
  return needed;
}

void rebuild_if_needed(Oid index) {
  const Oid table = IndexGetRelation(index, true);
  if (!OidIsValid(table) || !needs_rebuild(table, index)) return;
  // Only now are writers locked out. Another session may have rebuilt the index during the wait.
  LockRelationOid(table, ShareLock);
  if (!needs_rebuild(table, index)) return;

  ReindexParams params = {};
  params.options = REINDEXOPT_REPORT_PROGRESS | REINDEXOPT_MISSING_OK;
  PushActiveSnapshot(GetTransactionSnapshot());
#if PG_VERSION_NUM >= 170000
  reindex_index(nullptr, index, false, get_rel_persistence(index), &params);
#else
  reindex_index(index, false, get_rel_persistence(index), &params);
#endif
  PopActiveSnapshot();
  CommandCounterIncrement();
}

}  // namespace

AKIN_FUNCTION(rebuild_outdated_indexes) {
  // The indexes' expressions are users' code, not part of the script. They get the default
  // search_path, and what they create does not join the extension. After an error, the server
  // restores both.
  const int settings = NewGUCNestLevel();
  set_config_option("search_path", nullptr, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                    false);
  const bool in_script = std::exchange(creating_extension, false);

  const List* indexes = list_indexes();
  for (int i = 0; i < list_length(indexes); ++i) rebuild_if_needed(list_nth_oid(indexes, i));

  creating_extension = in_script;
  AtEOXact_GUC(false, settings);
  PG_RETURN_VOID();
}

}  // namespace akin::pg
