#include "src/pg/planner/paths.h"

#include "src/pg/boundary.h"
#include "src/pg/executor/node.h"
#include "src/pg/index/handler.h"
#include "src/pg/planner/cost.h"
#include "src/pg/settings.h"

extern "C" {
#include <catalog/pg_class.h>
#include <catalog/pg_opfamily.h>
#include <catalog/pg_type.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/clauses.h>
#include <optimizer/paramassign.h>
#include <optimizer/pathnode.h>
#include <optimizer/paths.h>
#include <optimizer/restrictinfo.h>
}

namespace akin::pg {
namespace {

/// The btree family float_ops, for which the catalog has no macro.
constexpr Oid kFloatOrder = 1970;

set_rel_pathlist_hook_type next_hook = nullptr;

/// Splits the quals at the first that compares the distance, which is where a sequential scan
/// would first compute it. Row security's quals, and a user's guards, stay ahead of it.
int count_quals_before(PlannerInfo* root, const RelOptInfo* table, const List* quals, Expr* call) {
  int position = 0;
  for (; position < list_length(quals); ++position) {
    const auto comparison =
        match_comparison(root, table, static_cast<Expr*>(list_nth(quals, position)));
    if (comparison && equal(comparison->ranking.distance.call, call)) break;
  }
  return position;
}

Plan* make_plan(PlannerInfo* root, RelOptInfo* table, CustomPath* path, List* targets,
                List* clauses, List* /*children*/) {
  CustomScan* plan = makeNode(CustomScan);
  plan->methods = &kSearchScanMethods;
  plan->flags = path->flags;
  plan->scan.scanrelid = table->relid;
  plan->scan.plan.targetlist = targets;
  plan->scan.plan.qual = extract_actual_clauses(clauses, false);
  plan->custom_exprs = list_copy_tail(path->custom_private, 1);

  SearchPlan search = SearchPlan::from(path->custom_private);
  search.quals_before = count_quals_before(root, table, plan->scan.plan.qual,
                                           static_cast<Expr*>(linitial(plan->custom_exprs)));
  search.distance_param = generate_new_exec_param(root, FLOAT8OID, -1, InvalidOid)->paramid;
  plan->custom_private = search.to_list();
  return &plan->scan.plan;
}

const CustomPathMethods kPathMethods = {kSearchNodeName, callback<make_plan>, nullptr};

Path* make_path(PlannerInfo* root, RelOptInfo* table, const Goal& goal, const IndexOptInfo* index,
                int workers) {
  CustomPath* custom = makeNode(CustomPath);
  custom->methods = &kPathMethods;
  custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
  Path* path = &custom->path;
  path->pathtype = T_CustomScan;
  path->parent = table;
  path->pathtarget = table->reltarget;
  path->pathkeys = goal.order != nullptr ? list_make1(goal.order) : NIL;
  path->parallel_aware = workers > 0;
  path->parallel_workers = workers;
  path->parallel_safe = table->consider_parallel &&
                        is_parallel_safe(root, reinterpret_cast<Node*>(goal.distance.call));

  // NaN is the greatest float, so it comes first in descending order and passes "> x".
  const bool has_threshold = goal.threshold_clause != nullptr;
  const SearchPlan search{.index = index != nullptr ? index->indexoid : InvalidOid,
                          .function = goal.distance.function,
                          .column_position = goal.distance.column_position,
                          .ordered = goal.order != nullptr,
                          .nulls_first = goal.order != nullptr && goal.order->pk_nulls_first,
                          .nan_first = goal.order != nullptr && sorts_descending(goal.order),
                          .has_threshold = has_threshold,
                          .threshold_keeps_nan = has_threshold && goal.threshold.greater,
                          .threshold_line = goal.threshold.ranking.line,
                          .hides_rows = root->qual_security_level > 0,
                          .expected_fetches = cost_search(root, goal, index, path)};
  custom->custom_private = lappend(search.to_list(), goal.distance.call);
  if (has_threshold) custom->custom_private = lappend(custom->custom_private, goal.threshold.value);
  return path;
}

IndexOptInfo* find_index(const RelOptInfo* table, const Distance& distance) {
  IndexOptInfo* smallest = nullptr;
  for (int i = 0; enable_indexscan && i < list_length(table->indexlist); ++i) {
    auto* index = list_nth_node(IndexOptInfo, table->indexlist, i);
    if ((index->indpred == NIL || index->predOK) &&
        match_index_to_operand(reinterpret_cast<Node*>(distance.column()), 0, index) &&
        is_akin_index(index->relam) && (smallest == nullptr || index->pages < smallest->pages)) {
      smallest = index;
    }
  }
  return smallest;
}

List* without_sequential_scans(List* paths) {
  for (int i = list_length(paths) - 1; i >= 0; --i) {
    if (static_cast<Path*>(list_nth(paths, i))->pathtype == T_SeqScan) {
      paths = list_delete_nth_cell(paths, i);
    }
  }
  return paths;
}

void add_search(PlannerInfo* root, RelOptInfo* table, const Goal& goal) {
  const IndexOptInfo* index = find_index(table, goal.distance);
  if (index == nullptr && !enable_seqscan) return;
  if (chosen_device().api != protocol::Api::kAuto) {
    table->pathlist = without_sequential_scans(table->pathlist);
    table->partial_pathlist = without_sequential_scans(table->partial_pathlist);
  }
  Path* path = make_path(root, table, goal, index, 0);
  const int workers =
      index == nullptr && path->parallel_safe
          ? compute_parallel_worker(table, table->pages, -1, max_parallel_workers_per_gather)
          : 0;
  add_path(table, path);
  if (workers > 0) add_partial_path(table, make_path(root, table, goal, nullptr, workers));
}

std::optional<Goal> match_order(PlannerInfo* root, RelOptInfo* table) {
  if (root->query_pathkeys == NIL) return std::nullopt;
  auto* key = linitial_node(PathKey, root->query_pathkeys);
  if (key->pk_opfamily != kFloatOrder || key->pk_eclass->ec_has_volatile) return std::nullopt;
  const EquivalenceMember* member = find_computable_ec_member(
      root, key->pk_eclass, table->reltarget->exprs, table->relids, false);
  const auto ranking =
      member != nullptr ? match_ranking(root, table, member->em_expr) : std::nullopt;
  if (!ranking || sorts_descending(key) != (ranking->line.slope < 0)) return std::nullopt;
  return Goal{.distance = ranking->distance, .order = key};
}

bool is_plain_table(const RelOptInfo* table, const RangeTblEntry* entry) {
  return entry->rtekind == RTE_RELATION && !entry->inh && entry->tablesample == nullptr &&
         (entry->relkind == RELKIND_RELATION || entry->relkind == RELKIND_MATVIEW) &&
         bms_is_empty(table->lateral_relids) && !is_dummy_rel(const_cast<RelOptInfo*>(table));
}

void add_paths(PlannerInfo* root, RelOptInfo* table, Index position, RangeTblEntry* entry) {
  if (next_hook != nullptr) next_hook(root, table, position, entry);
  if (!search_enabled() || !is_plain_table(table, entry)) return;

  std::optional<Goal> ordered = match_order(root, table);
  std::optional<Goal> unordered;
  for (int i = 0; i < list_length(table->baserestrictinfo); ++i) {
    auto* clause = list_nth_node(RestrictInfo, table->baserestrictinfo, i);
    if (IsA(clause->clause, CurrentOfExpr)) return;  // only a TID scan can run it
    const auto threshold = match_comparison(root, table, clause->clause);
    if (!threshold || !threshold->keeps_near_rows()) continue;
    const Distance& distance = threshold->ranking.distance;
    if (!unordered || find_index(table, unordered->distance) == nullptr) {
      unordered = {distance, nullptr, clause, *threshold};
    }
    if (ordered && ordered->threshold_clause == nullptr &&
        distance.shares_bounds_with(ordered->distance)) {
      ordered = {ordered->distance, ordered->order, clause, *threshold};
    }
  }
  if (ordered) add_search(root, table, *ordered);
  if (unordered) add_search(root, table, *unordered);
}

}  // namespace

void install_planner_hook() {
  next_hook = std::exchange(set_rel_pathlist_hook, callback<add_paths>);
}

}  // namespace akin::pg
