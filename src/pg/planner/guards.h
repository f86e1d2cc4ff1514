// Keeps a search from computing a distance, or any argument of one, that the plain plan would not.
//
// The plain plan computes a sort key after all joins, and a join's condition after the conditions
// that precede it. A search computes them in the scan. Where that could fail, whatever guards it in
// the plain plan must come first here too, or else the search is not offered.
#pragma once

#include "src/pg/planner/goal.h"
#include "src/pg/planner/risk.h"

namespace akin::pg {

/// Whether the query joins this level's tables, so that the scan's rows may yet be discarded.
inline bool has_joins(const PlannerInfo* root) {
  return bms_membership(root->all_baserels) == BMS_MULTIPLE;
}

/// A search checks the table's conditions on fewer rows than the plain plan, and in another order,
/// which would change what nextval or a lock does. Users' functions are volatile by default, and
/// are treated as any index scan treats them. So are policies.
bool conditions_rule_out_search(const PlannerInfo* root, const RelOptInfo* table);

/// Of the distance's arguments that are fixed for a scan, and the threshold.
Risk risk_of_fixed_values(const PlannerInfo* root, const Goal& goal);

/// Whether the types show that no row's dimensions differ from the query's, short of a parameter
/// that is wrong for every row.
bool dimensions_agree(const PlannerInfo* root, const Goal& goal);

/// How a join's threshold is to be parameterised: by the tables that it names, and if it can fail,
/// by the tables and conditions that guard it. Null if it cannot run as a search.
ParamPathInfo* parameterise(PlannerInfo* root, RelOptInfo* table, const Goal& goal);

/// Whether a search of this index, or with none of the heap, raises only the plain plan's errors.
bool raises_no_new_errors(PlannerInfo* root, const RelOptInfo* table, const Goal& goal,
                          const IndexOptInfo* index);

}  // namespace akin::pg
