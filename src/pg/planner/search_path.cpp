#include "src/pg/planner/search_path.h"

#include "src/pg/boundary.h"
#include "src/pg/executor/scan/node.h"
#include "src/pg/planner/cost.h"
#include "src/pg/planner/guards.h"
#include "src/pg/planner/risk.h"

extern "C" {
#include <optimizer/clauses.h>
#include <optimizer/optimizer.h>
#include <optimizer/paramassign.h>
#include <optimizer/restrictinfo.h>
}

namespace akin::pg {
namespace {

Plan* make_plan(PlannerInfo* root, RelOptInfo* table, CustomPath* path, List* targets,
                List* clauses, List* /*children*/) {
  CustomScan* plan = makeNode(CustomScan);
  plan->methods = &kSearchScanMethods;
  plan->flags = path->flags;
  plan->scan.scanrelid = table->relid;
  plan->scan.plan.targetlist = targets;
  List* quals = order_quals(root, table, clauses);
  plan->scan.plan.qual = extract_actual_clauses(quals, false);
  plan->custom_exprs = list_copy_tail(path->custom_private, 1);

  SearchPlan search = SearchPlan::from(path->custom_private);
  auto* call = static_cast<Expr*>(linitial(plan->custom_exprs));
  search.quals = count_prefixes(root, table, quals,
                                {call, search.function, search.column_position, search.paired});
  search.distance_param =
      generate_new_exec_param(root, exprType(reinterpret_cast<Node*>(call)), -1, InvalidOid)
          ->paramid;
  plan->custom_private = search.to_list();
  return &plan->scan.plan;
}

/// For a join of two partitions.
List* reparameterise(PlannerInfo* root, List* custom_private, RelOptInfo* outer) {
  return refer_to_partition(root, custom_private, outer);
}

const CustomPathMethods kPathMethods = {kSearchNodeName, callback<make_plan>, reparameterise};

/// The LIMIT and any OFFSET, if they count just the rows that the scan returns.
List* limits_of(const PlannerInfo* root) {
  const ::Query* query = root->parse;
  if (query->limitCount == nullptr || !projects_in_scan(root) || query->distinctClause != NIL ||
      query->rowMarks != NIL)
    return NIL;
  if (is_min_max(root)) return NIL;  // which must stay exact
  List* limits = query->limitOffset != nullptr ? list_make2(query->limitCount, query->limitOffset)
                                               : list_make1(query->limitCount);
  auto* node = reinterpret_cast<Node*>(limits);
  return contain_volatile_functions(node) || contain_subplans(node) ? NIL : limits;
}

/// The lowest that a zero vector's cosine can rank, in the order and against the threshold. NaN is
/// the greatest float, so it comes first in descending order and passes "> x".
float zero_row_bound(const Goal& goal) {
  const auto bound_under = [](const Distance& distance, bool nan_is_near) {
    return distance.function.zero_for_zero_vectors ? 0 : nan_is_near ? -INFINITY : INFINITY;
  };
  float bound = INFINITY;
  if (goal.order != nullptr) bound = bound_under(goal.distance, sorts_descending(goal.order));
  if (goal.threshold_clause != nullptr)
    bound = std::min(bound, bound_under(goal.threshold.ranking.distance, goal.threshold.greater));
  return bound;
}

}  // namespace

bool projects_in_scan(const PlannerInfo* root) {
  const ::Query* query = root->parse;
  return bms_membership(root->all_baserels) == BMS_SINGLETON && !query->hasAggs &&
         !query->hasWindowFuncs && !query->hasTargetSRFs && query->groupClause == NIL &&
         query->groupingSets == NIL && query->havingQual == nullptr;
}

Path* make_search_path(PlannerInfo* root, RelOptInfo* table, const Goal& goal,
                       const IndexOptInfo* index, int workers) {
  CustomPath* custom = makeNode(CustomPath);
  custom->methods = &kPathMethods;
  custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
  Path* path = &custom->path;
  path->pathtype = T_CustomScan;
  path->parent = table;
  path->pathtarget = table->reltarget;
  path->param_info = goal.join;
  path->pathkeys = goal.order != nullptr ? list_make1(goal.order) : NIL;
  path->parallel_aware = workers > 0;
  path->parallel_workers = workers;
  // Each parallel worker would pack the whole table.
  path->parallel_safe = table->consider_parallel && (index != nullptr || goal.repeats == 0) &&
                        is_parallel_safe(root, reinterpret_cast<Node*>(goal.distance.call));

  const bool has_threshold = goal.threshold_clause != nullptr;
  List* limits = index != nullptr && goal.order != nullptr && !has_threshold &&
                         !goal.distance.function.aligns()
                     ? limits_of(root)
                     : NIL;
  const SearchPlan search{
      .index = index != nullptr ? index->indexoid : InvalidOid,
      .function = goal.distance.function,
      .column_position = goal.distance.column_position,
      .paired = goal.distance.paired,
      .zero_row_bound = zero_row_bound(goal),
      .fixed_values_risk = risk_of_fixed_values(root, goal),
      .column_may_fail =
          risk_of(root, goal.distance.column()) != Risk::kHarmless ||
          (goal.distance.paired && risk_of(root, goal.distance.query()) != Risk::kHarmless),
      .ordered = goal.order != nullptr,
      .below_join = has_joins(root),
      .nulls_first = goal.order != nullptr && goal.order->pk_nulls_first,
      .nan_first = goal.order != nullptr && sorts_descending(goal.order),
      .has_threshold = has_threshold,
      .threshold_follows_policy = goal.threshold_follows_policy(table),
      .threshold_line = goal.threshold.ranking.line,
      .repeats = goal.repeats > 0,
      .lookahead_param = goal.repeats > 0
                             ? generate_new_exec_param(root, INTERNALOID, -1, InvalidOid)->paramid
                             : 0,
      .limited = limits != NIL,
      .reads_one_more = list_length(root->query_pathkeys) > 1 ||
                        root->parse->limitOption == LIMIT_OPTION_WITH_TIES,
      .hides_rows = root->qual_security_level > 0,
      .expected_fetches = cost_search(root, goal, index, path),
      .fetches_per_row =
          index != nullptr ? std::max(1.0, index->tuples / clamp_row_est(table->rows)) : 1};
  custom->custom_private = lappend(search.to_list(), goal.distance.call);
  if (has_threshold) custom->custom_private = lappend(custom->custom_private, goal.threshold.value);
  custom->custom_private = list_concat(custom->custom_private, limits);
  return path;
}

bool is_search_path(const Path* path) {
  return IsA(path, CustomPath) &&
         reinterpret_cast<const CustomPath*>(path)->methods == &kPathMethods;
}

}  // namespace akin::pg
