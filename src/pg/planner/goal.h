// What a query wants of one table: its rows nearest first, only its near rows, or both. With
// neither, it wants the alignment score of every row.
#pragma once

#include "src/pg/planner/ranking.h"

extern "C" {
#include <optimizer/restrictinfo.h>
}

namespace akin::pg {

struct Goal {
  Distance distance;
  PathKey* order = nullptr;
  RestrictInfo* threshold_clause = nullptr;
  Comparison threshold = {};      ///< set together with its clause
  ParamPathInfo* join = nullptr;  ///< if the threshold is a join's clause
  double repeats = 0;      ///< if it is wanted for each row of another table, for about how many
  bool in_filter = false;  ///< with neither, a qual needs the score

  /// Whether row security must pass a row before the threshold may be applied to it.
  bool threshold_follows_policy(RelOptInfo* table) const {
    return threshold_clause != nullptr &&
           !restriction_is_securely_promotable(threshold_clause, table);
  }
};

}  // namespace akin::pg
