// akin_prewarm: loads an index onto the device before a query needs it.

#include "src/pg/boundary.h"
#include "src/pg/executor/dispatcher.h"
#include "src/pg/index/handler.h"

extern "C" {
#include <access/table.h>
#include <catalog/index.h>
#include <catalog/pg_inherits.h>
#include <utils/acl.h>
#include <utils/lsyscache.h>
}

namespace akin::pg {
namespace {

uint64 prewarm_one(Relation index) {
  if (RELATION_IS_OTHER_TEMP(index)) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot access temporary indexes of other sessions"));
  }
  if (index->rd_rel->relkind != RELKIND_INDEX || !index->rd_index->indisvalid ||
      (!RelationIsPermanent(index) && RecoveryInProgress())) {
    return 0;  // no query can use its pages
  }
  auto& segments = *make_owned<Segments>();
  segments.index = index;
  read_directory(index, read_meta(index), segments.directory);
  return make_owned<Dispatcher>(*make_owned<EngineLink>())->load(segments);
}

/// Locks the table before the index, as every other command does.
Relation open_index(Oid index) {
  const Oid table = IndexGetRelation(index, true);
  if (OidIsValid(table)) table_close(table_open(table, AccessShareLock), NoLock);
  return index_open(index, AccessShareLock);
}

}  // namespace

AKIN_FUNCTION(prewarm) {
  const Oid oid = PG_GETARG_OID(0);
  const Oid table = IndexGetRelation(oid, true);
  if (OidIsValid(table) && pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK) {
    aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(table));
  }
  Relation index = open_index(oid);
  if (!is_akin_index(index->rd_rel->relam)) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not an akin index", RelationGetRelationName(index)));
  }
  index_close(index, NoLock);

  uint64 bytes = 0;
  const List* partitions = find_all_inheritors(oid, NoLock, nullptr);
  for (int i = 0; i < list_length(partitions); ++i) {
    Relation partition = open_index(list_nth_oid(partitions, i));
    bytes += prewarm_one(partition);
    index_close(partition, NoLock);
  }
  PG_RETURN_INT64(static_cast<int64>(bytes));
}

}  // namespace akin::pg
