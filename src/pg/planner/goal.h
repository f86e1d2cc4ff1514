// What a query wants of one table: its rows nearest first, only its near rows, or both. With
// neither, it wants the alignment score of every row.
#pragma once

#include "src/pg/planner/ranking.h"

namespace akin::pg {

struct Goal {
  Distance distance;
  PathKey* order = nullptr;
  RestrictInfo* threshold_clause = nullptr;
  Comparison threshold = {};      ///< set together with its clause
  ParamPathInfo* join = nullptr;  ///< if the threshold is a join's clause
  double repeats = 0;      ///< if it is wanted for each row of another table, for about how many
  bool in_filter = false;  ///< with neither, a qual needs the score
};

}  // namespace akin::pg
