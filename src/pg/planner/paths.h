// Offers the planner a search wherever a table is ordered or filtered by a distance.
#pragma once

namespace akin::pg {

void install_planner_hook();

}  // namespace akin::pg
