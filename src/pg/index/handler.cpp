#include "src/pg/index/handler.h"

#include "src/pg/boundary.h"
#include "src/pg/index/metapage.h"

extern "C" {
#include <access/reloptions.h>
#include <commands/defrem.h>
#include <utils/builtins.h>
}

namespace akin::pg {
namespace {

void build_empty(Relation index) {
  create_meta(index, INIT_FORKNUM);
}

/// The planner prices an index scan before it sees that the method offers none.
void price_out(PlannerInfo* /*root*/, IndexPath* /*path*/, double /*loops*/, Cost* startup,
               Cost* total, Selectivity* selectivity, double* correlation, double* pages) {
  *startup = *total = disable_cost;
  *selectivity = 1;
  *correlation = *pages = 0;
}

bytea* refuse_options(Datum options, bool validate) {
  const List* given = validate ? untransformRelOptions(options) : NIL;
  if (given != NIL) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("unrecognized parameter \"%s\"", linitial_node(DefElem, given)->defname),
            errdetail("An akin index has nothing to tune."));
  }
  return nullptr;
}

char* phase_name(int64 phase) {
  return pstrdup(phase == kPackingPhase ? "packing rows" : "initializing");
}

}  // namespace

bool is_akin_index(Oid access_method) {
  return access_method >= FirstNormalObjectId && access_method == get_index_am_oid("akin", true);
}

ColumnType indexed_type(Relation index) {
  const Oid type = TupleDescAttr(RelationGetDescr(index), 0)->atttypid;
  const std::optional<ColumnType> known = column_type_of(type);
  if (!known) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("an akin index cannot hold type %s", format_type_be(type)),
            errhint("It takes vec, nt_seq and aa_seq, and pgvector's vector and halfvec."));
  }
  return *known;
}

AKIN_FUNCTION(index_handler) {
  IndexAmRoutine* routine = makeNode(IndexAmRoutine);
  routine->ampredlocks = true;  // the server would check for conflicts before the insert
  routine->amusemaintenanceworkmem = true;
  routine->amparallelvacuumoptions = VACUUM_OPTION_PARALLEL_BULKDEL;
  routine->ambuild = callback<build_index>;
  routine->ambuildempty = callback<build_empty>;
  routine->aminsert = callback<insert_into_index>;
  routine->ambulkdelete = callback<vacuum_index>;
  routine->amvacuumcleanup = callback<finish_vacuum>;
  routine->amcostestimate = price_out;
  routine->amoptions = refuse_options;
  routine->ambuildphasename = phase_name;
  routine->amvalidate = [](Oid /*operator_class*/) { return true; };  // it has no members
  PG_RETURN_POINTER(routine);
}

}  // namespace akin::pg
