#include "src/pg/planner/ranking.h"

#include "src/pg/planner/risk.h"

extern "C" {
#include <catalog/pg_type.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/clauses.h>
#include <optimizer/optimizer.h>
#include <utils/fmgroids.h>
}

namespace akin::pg {
namespace {

/// Keeps the composed line far from overflow and underflow.
constexpr double kMaxSlope = 1e30;

Node* as_node(Expr* expression) {
  return reinterpret_cast<Node*>(expression);
}

Expr* argument(const Expr* call, int position) {
  return static_cast<Expr*>(list_nth(arguments_of(call), position));
}

/// Whether the search may evaluate it apart from the rest of the plan, and fewer times or more.
bool is_repeatable(const PlannerInfo* root, Expr* expression) {
  Node* node = as_node(expression);
  return !contain_agg_clause(node) && !contain_window_function(node) &&
         !expression_returns_set(node) && !any_node(node, is_hashed_subplan) &&
         risk_of(root, expression) != Risk::kSideEffects;
}

bool is_fixed(PlannerInfo* root, const RelOptInfo* table, Expr* expression) {
  return IsA(expression, Const) ||
         (!bms_overlap(pull_varnos(root, as_node(expression)), table->relids) &&
          is_repeatable(root, expression));
}

bool is_of_table(PlannerInfo* root, const RelOptInfo* table, Expr* expression) {
  return bms_equal(pull_varnos(root, as_node(expression)), table->relids) &&
         is_repeatable(root, expression);
}

std::optional<double> finite_constant(const Expr* expression) {
  const auto* constant = reinterpret_cast<const Const*>(expression);
  if (!IsA(expression, Const) || constant->constisnull) return std::nullopt;
  const double value = DatumGetFloat8(constant->constvalue);
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::optional<Ranking> match_distance(PlannerInfo* root, const RelOptInfo* table, Expr* call) {
  const auto function = distance_function_of(function_of(call));
  if (!function) return std::nullopt;
  for (int i = 2; i < list_length(arguments_of(call)); ++i) {
    if (!is_fixed(root, table, argument(call, i))) return std::nullopt;
  }
  for (int column = 0; column < 2; ++column) {
    Expr* other = argument(call, 1 - column);
    const bool paired = function->is_score() && is_of_table(root, table, other);
    if ((paired || is_fixed(root, table, other)) &&
        is_of_table(root, table, argument(call, column))) {
      return Ranking{{call, *function, column, paired},
                     {function->sign, function->offset, std::abs(function->offset)}};
    }
  }
  return std::nullopt;
}

/// Matches `inner`, as a part of `factor * inner + addend`.
std::optional<Ranking> match_within(PlannerInfo* root, const RelOptInfo* table, Expr* inner,
                                    std::optional<double> factor, std::optional<double> addend) {
  if (!factor || !addend) return std::nullopt;
  check_stack_depth();
  std::optional<Ranking> ranking = match_ranking(root, table, inner);
  if (!ranking) return std::nullopt;
  Line& line = ranking->line;
  line = {line.slope * *factor, line.intercept * *factor + *addend,
          line.magnitude * std::abs(*factor) + std::abs(*addend)};
  const double steepness = std::abs(line.slope);
  return steepness < kMaxSlope && steepness > 1 / kMaxSlope ? ranking : std::nullopt;
}

/// Whether the operator is > or >=, if it is an inequality of numbers at all.
std::optional<bool> is_greater(Oid function) {
  switch (function) {
    case F_FLOAT8LT:
    case F_FLOAT8LE:
    case F_FLOAT84LT:
    case F_FLOAT84LE:
    case F_FLOAT48LT:
    case F_FLOAT48LE:
    case F_INT4LT:
    case F_INT4LE:
    case F_INT42LT:
    case F_INT42LE:
    case F_INT24LT:
    case F_INT24LE:
    case F_INT48LT:
    case F_INT48LE:
    case F_INT84LT:
    case F_INT84LE:
      return false;
    case F_FLOAT8GT:
    case F_FLOAT8GE:
    case F_FLOAT84GT:
    case F_FLOAT84GE:
    case F_FLOAT48GT:
    case F_FLOAT48GE:
    case F_INT4GT:
    case F_INT4GE:
    case F_INT42GT:
    case F_INT42GE:
    case F_INT24GT:
    case F_INT24GE:
    case F_INT48GT:
    case F_INT48GE:
    case F_INT84GT:
    case F_INT84GE:
      return true;
    default:
      return std::nullopt;
  }
}

}  // namespace

const List* arguments_of(const Expr* call) {
  return IsA(call, OpExpr) ? reinterpret_cast<const OpExpr*>(call)->args
                           : reinterpret_cast<const FuncExpr*>(call)->args;
}

Oid function_of(const Expr* call) {
  if (IsA(call, OpExpr)) return reinterpret_cast<const OpExpr*>(call)->opfuncid;
  return IsA(call, FuncExpr) ? reinterpret_cast<const FuncExpr*>(call)->funcid : InvalidOid;
}

bool varies_between_scans(Expr* expression) {
  return any_node(as_node(expression),
                  [](Node* part) { return is_executor_param(part) || IsA(part, SubPlan); });
}

bool Distance::has_constant_scoring() const {
  for (int i = 2; i < list_length(arguments_of(call)); ++i) {
    if (!IsA(argument(call, i), Const)) return false;
  }
  return true;
}

bool Distance::shares_bounds_with(const Distance& other) const {
  if (function.aligns() || other.function.aligns()) return equal(call, other.call);
  return function.metric == other.function.metric && equal(column(), other.column()) &&
         equal(query(), other.query());
}

double Line::limit_for(double threshold) const {
  const double metric = (threshold - intercept) / slope;
  const double slack = kernels::kRoundingSlack * std::abs(metric) +
                       1e-12 * (std::abs(threshold) + magnitude) / std::abs(slope);
  return std::isnan(metric + slack) ? INFINITY : metric + slack;
}

// Addition is left out on purpose: "distance + 0" is the customary way to ask for a plain sort.
std::optional<Ranking> match_ranking(PlannerInfo* root, const RelOptInfo* table, Expr* expression) {
  switch (function_of(expression)) {
    case F_INT4UM:
    case F_FLOAT8UM:
      return match_within(root, table, argument(expression, 0), -1, 0);
    case F_FLOAT8MI:
      return match_within(root, table, argument(expression, 1), -1,
                          finite_constant(argument(expression, 0)));
    case F_FLOAT8MUL: {
      const int factor = IsA(argument(expression, 0), Const) ? 0 : 1;
      return match_within(root, table, argument(expression, 1 - factor),
                          finite_constant(argument(expression, factor)), 0);
    }
    default:
      return match_distance(root, table, expression);
  }
}

std::optional<Distance> find_score(PlannerInfo* root, const RelOptInfo* table, Expr* expression) {
  if (!OidIsValid(function_of(expression))) return std::nullopt;
  const auto ranking = match_ranking(root, table, expression);
  if (ranking && ranking->distance.function.is_score()) return ranking->distance;
  check_stack_depth();
  for (int i = 0; i < list_length(arguments_of(expression)); ++i) {
    const auto inner =
        find_score(root, table, static_cast<Expr*>(list_nth(arguments_of(expression), i)));
    if (inner) return inner;
  }
  return std::nullopt;
}

std::optional<Comparison> match_comparison(PlannerInfo* root, const RelOptInfo* table,
                                           Expr* clause) {
  const std::optional<bool> greater = is_greater(function_of(clause));
  for (int side = 0; greater && side < 2; ++side) {
    const auto ranking = match_ranking(root, table, argument(clause, side));
    if (ranking && is_fixed(root, table, argument(clause, 1 - side))) {
      return Comparison{*ranking, argument(clause, 1 - side), *greater == (side == 0)};
    }
  }
  return std::nullopt;
}

}  // namespace akin::pg
