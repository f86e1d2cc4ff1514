// Recognising the expressions that Akin can order and filter by.
#pragma once

#include "src/pg/types/catalog.h"

namespace akin::pg {

/// The arguments of a distance function or operator.
const List* arguments_of(const Expr* call);
Oid function_of(const Expr* call);

/// A value that another node of the plan supplies.
inline bool is_executor_param(const Node* node) {
  return IsA(node, Param) && reinterpret_cast<const Param*>(node)->paramkind == PARAM_EXEC;
}

/// Two evaluations of one such subquery share its plan, and only the first learns that the plan's
/// parameters have changed. The other would go on using a stale hash table.
inline bool is_hashed_subplan(Node* node) {
  return IsA(node, SubPlan) && reinterpret_cast<SubPlan*>(node)->useHashTable;
}

/// Whether an expression of a table's row may give another value when its scan is started again.
bool varies_between_scans(Expr* expression);

/// The distance between an expression of one table's row and a value that is fixed for a scan,
/// which may come from the rows of other tables.
struct Distance {
  Expr* call;
  DistanceFunction function;
  int column_position;  ///< 0 or 1, among the arguments
  bool paired;          ///< it aligns two expressions of the row instead

  Expr* column() const { return static_cast<Expr*>(list_nth(arguments_of(call), column_position)); }
  Expr* query() const {
    return static_cast<Expr*>(list_nth(arguments_of(call), 1 - column_position));
  }

  /// Whether any arguments after the two sequences are known when the query is planned.
  bool has_constant_scoring() const;

  /// Whether both have the same lower bounds, as cosine distance and similarity do.
  bool shares_bounds_with(const Distance& other) const;
};

/// How an expression's value follows from the metric: slope * metric + intercept.
struct Line {
  double slope;
  double intercept;
  double magnitude;  ///< of the constants that went into the intercept, for rounding slack

  /// A metric that no row exceeds whose value lies on the near side of `threshold`.
  double limit_for(double threshold) const;
};

/// A distance, perhaps negated, scaled or subtracted from a constant.
struct Ranking {
  Distance distance;
  Line line;
};

/// `ranking < value`, with any of the four inequalities, either way round.
struct Comparison {
  Ranking ranking;
  Expr* value;  ///< a number that is fixed for a scan
  bool greater;

  bool keeps_near_rows() const { return greater == (ranking.line.slope < 0); }
};

std::optional<Ranking> match_ranking(PlannerInfo* root, const RelOptInfo* table, Expr* expression);
std::optional<Comparison> match_comparison(PlannerInfo* root, const RelOptInfo* table,
                                           Expr* clause);

/// An alignment score within an expression that always evaluates it, such as a call of evalue.
std::optional<Distance> find_score(PlannerInfo* root, const RelOptInfo* table, Expr* expression);

}  // namespace akin::pg
