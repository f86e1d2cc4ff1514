// Offers the planner a search wherever a table is ordered or filtered by a distance.
#pragma once

struct Path;

namespace akin::pg {

void install_planner_hook();

/// Its custom_private holds a SearchPlan, and then what becomes the plan's custom_exprs.
bool is_search_path(const Path* path);

}  // namespace akin::pg
