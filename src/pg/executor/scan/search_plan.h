// What the planner tells the executor about a search.
//
// It travels in a CustomScan's custom_private. custom_exprs holds the distance call and then, with
// a threshold, the value that it is compared with; or, if it is limited, the LIMIT and any OFFSET.
#pragma once

#include "src/pg/planner/quals.h"
#include "src/pg/planner/risk.h"

extern "C" {
#include <catalog/pg_type.h>
#include <nodes/makefuncs.h>
#include <utils/builtins.h>
}

namespace akin::pg {

struct SearchPlan {
  Oid index = InvalidOid;  ///< invalid to read the heap
  DistanceFunction function = {};
  int column_position = 0;
  bool paired = false;  ///< both sequences come from the row
  float zero_row_bound = INFINITY;

  Risk fixed_values_risk = Risk::kHarmless;  ///< the query, the scoring or the threshold
  bool column_may_fail = false;              ///< what is computed from each row

  bool ordered = false;
  bool below_join = false;
  bool nulls_first = false;
  bool nan_first = false;

  bool has_threshold = false;
  /// It may not rule out a row that row security has yet to pass, since the rows that are fetched
  /// show in the server's counters.
  bool threshold_follows_policy = false;
  Line threshold_line = {};

  bool repeats = false;     ///< it runs for each row of another table, and can pack this one once
  int lookahead_param = 0;  ///< then, where a Lookahead may be

  /// The query takes just its first rows, and so may accept approximate ones.
  bool limited = false;
  bool reads_one_more = false;  ///< to see whether the last of those has a tie

  bool hides_rows = false;  ///< row security applies, so EXPLAIN may not count rejected rows
  double expected_fetches = 0;
  double fetches_per_row = 1;
  QualPrefixes quals = {};
  int distance_param = 0;  ///< holds the row's distance, for the later quals and the select list

  /// As one bytea constant, which the server can copy and send to parallel workers.
  List* to_list() const {
    const text* bytes = cstring_to_text_with_len(reinterpret_cast<const char*>(this), sizeof *this);
    return list_make1(
        makeConst(BYTEAOID, -1, InvalidOid, -1, PointerGetDatum(bytes), false, false));
  }

  static SearchPlan from(const List* list) {
    SearchPlan plan;
    std::memcpy(&plan, VARDATA(DatumGetPointer(linitial_node(Const, list)->constvalue)),
                sizeof plan);
    return plan;
  }
};

}  // namespace akin::pg
