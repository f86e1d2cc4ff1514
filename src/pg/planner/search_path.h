// The path for one goal, and the plan that it becomes.
#pragma once

#include "src/pg/planner/goal.h"

namespace akin::pg {

/// With no index, it reads the heap, in parallel if there are workers.
Path* make_search_path(PlannerInfo* root, RelOptInfo* table, const Goal& goal,
                       const IndexOptInfo* index, int workers);

/// Its custom_private holds a SearchPlan, and then what becomes the plan's custom_exprs.
bool is_search_path(const Path* path);

/// Whether the select list is computed by the scan of the query's only table.
bool projects_in_scan(const PlannerInfo* root);

}  // namespace akin::pg
