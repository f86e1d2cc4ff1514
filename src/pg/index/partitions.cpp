#include "src/pg/index/partitions.h"

#include "src/pg/index/handler.h"

extern "C" {
#include <access/table.h>
#include <catalog/index.h>
#include <catalog/pg_inherits.h>
}

namespace akin::pg {
namespace {

/// Locks the table before the index, as every other command does.
Relation open_index(Oid oid) {
  const Oid table = IndexGetRelation(oid, true);
  if (OidIsValid(table)) table_close(table_open(table, AccessShareLock), NoLock);
  Relation index = index_open(oid, AccessShareLock);
  if (!is_akin_index(index->rd_rel->relam)) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not an akin index", RelationGetRelationName(index)));
  }
  if (RELATION_IS_OTHER_TEMP(index)) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot access temporary indexes of other sessions"));
  }
  if (!index->rd_index->indisvalid) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("index \"%s\" is not valid", RelationGetRelationName(index)),
            index->rd_rel->relkind == RELKIND_PARTITIONED_INDEX
                ? errhint("Attach a valid index for each partition.")
                : errhint("REINDEX or drop the index."));
  }
  return index;
}

}  // namespace

void for_each_partition(Oid index, void (*authorise)(Oid table),
                        const std::function<void(Relation index)>& visit) {
  const Oid table = IndexGetRelation(index, true);
  if (OidIsValid(table)) authorise(table);
  index_close(open_index(index), NoLock);

  const List* partitions = find_all_inheritors(index, NoLock, nullptr);
  for (int i = 0; i < list_length(partitions); ++i) {
    Relation partition = open_index(list_nth_oid(partitions, i));
    if (partition->rd_rel->relkind == RELKIND_INDEX &&
        (RelationIsPermanent(partition) || !RecoveryInProgress())) {
      visit(partition);
    }
    index_close(partition, NoLock);
  }
}

}  // namespace akin::pg
