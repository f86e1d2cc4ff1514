// The order in which a search checks its conditions, and where its distance falls among them.
#pragma once

#include "src/pg/planner/ranking.h"

namespace akin::pg {

/// Counts of a search's first quals. Only `policies` can be more than `before_distance`.
struct QualPrefixes {
  int before_distance = 0;  ///< a sequential scan checks these before it computes the distance
  int harmless = 0;         ///< these may be checked on any row, as policies may
  int lasting = 0;          ///< these are the same in every scan of a search that repeats
  int policies = 0;         ///< these end with the last of row security's
};

/// Whether a condition comes from row security or a security barrier view.
inline bool is_policy(const PlannerInfo* root, const RestrictInfo* qual) {
  return qual->security_level < root->qual_security_level;
}

/// Whether this is the ordered subquery that the planner writes for a min() or a max().
bool is_min_max(const PlannerInfo* root);

/// Whether the condition is the same in every scan of its table, within one statement.
bool is_lasting(const PlannerInfo* root, const RelOptInfo* table, const RestrictInfo* qual);

/// Takes RestrictInfos in the server's order, by security level and cost. The table's own go ahead
/// of a join's. Within a level, harmless ones and a join's equalities go first, as they do when the
/// plain plan uses them for an index scan or a hash join.
List* order_quals(const PlannerInfo* root, const RelOptInfo* table, const List* quals);

/// Takes the result of order_quals().
QualPrefixes count_prefixes(PlannerInfo* root, const RelOptInfo* table, const List* quals,
                            const Distance& distance);

}  // namespace akin::pg
