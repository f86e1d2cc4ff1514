// akin_prewarm: loads an index onto the device before a query needs it.

#include "src/pg/boundary.h"
#include "src/pg/executor/sources/segment_list.h"
#include "src/pg/index/partitions.h"
#include "src/pg/offload/dispatcher.h"

extern "C" {
#include <utils/acl.h>
#include <utils/lsyscache.h>
}

namespace akin::pg {
namespace {

void require_select(Oid table) {
  if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
    aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(table));
}

}  // namespace

AKIN_FUNCTION(prewarm) {
  uint64 bytes = 0;
  for_each_partition(PG_GETARG_OID(0), require_select, [&bytes](Relation index) {
    auto& segments = *make_owned<SegmentList>();
    segments = {index, read_version(index).log};
    bytes += make_owned<Dispatcher>(*make_owned<EngineLink>())->load(segments);
  });
  PG_RETURN_INT64(static_cast<int64>(bytes));
}

}  // namespace akin::pg
