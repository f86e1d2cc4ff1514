// What distances and searches cost, in the planner's units.
#pragma once

#include "src/pg/planner/goal.h"

namespace akin::pg {

/// Sets the rows and costs of a search's path, whose workers are already chosen. `index` is null
/// for a search that reads the heap. Returns how many rows it expects to fetch.
double cost_search(PlannerInfo* root, const Goal& goal, const IndexOptInfo* index, Path* path);

}  // namespace akin::pg
