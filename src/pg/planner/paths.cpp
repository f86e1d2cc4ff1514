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
#include <optimizer/optimizer.h>
#include <optimizer/paramassign.h>
#include <optimizer/pathnode.h>
#include <optimizer/paths.h>
#include <optimizer/restrictinfo.h>
}

namespace akin::pg {
namespace {

/// The btree family float_ops, for which the catalog has no macro.
constexpr Oid kFloatOrder = 1970;
/// Fewer scores than this are not worth a batch.
constexpr double kFewRows = 32;
/// How often to expect a correlated subquery to run.
constexpr double kUnknownRepeats = 100;

set_rel_pathlist_hook_type next_hook = nullptr;

/// Splits the quals at the first that needs the distance, which is where a sequential scan
/// would first compute it. Row security's quals, and a user's guards, stay ahead of it.
int count_quals_before(PlannerInfo* root, const RelOptInfo* table, const List* quals, Expr* call) {
  int position = 0;
  for (; position < list_length(quals); ++position) {
    auto* qual = static_cast<Expr*>(list_nth(quals, position));
    const auto comparison = match_comparison(root, table, qual);
    const auto distance = comparison ? comparison->ranking.distance : find_score(root, table, qual);
    if (distance && equal(distance->call, call)) break;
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
  search.distance_param =
      generate_new_exec_param(root, exprType(static_cast<Node*>(linitial(plan->custom_exprs))), -1,
                              InvalidOid)
          ->paramid;
  plan->custom_private = search.to_list();
  return &plan->scan.plan;
}

/// For a join of two partitions.
List* reparameterise(PlannerInfo* root, List* custom_private, RelOptInfo* outer) {
  return refer_to_partition(root, custom_private, outer);
}

const CustomPathMethods kPathMethods = {kSearchNodeName, callback<make_plan>, reparameterise};

/// Whether the select list is computed by the scan of the query's only table.
bool projects_in_scan(const PlannerInfo* root) {
  const ::Query* query = root->parse;
  return bms_membership(root->all_baserels) == BMS_SINGLETON && !query->hasAggs &&
         !query->hasWindowFuncs && !query->hasTargetSRFs && query->groupClause == NIL &&
         query->groupingSets == NIL && query->havingQual == nullptr;
}

/// The LIMIT and any OFFSET, if they count just the rows that the scan returns.
List* limits_of(const PlannerInfo* root) {
  const ::Query* query = root->parse;
  if (query->limitCount == nullptr || !projects_in_scan(root) || query->distinctClause != NIL ||
      query->rowMarks != NIL)
    return NIL;
  // The planner writes min() and max() as such a query, and they must stay exact.
  const char* name =
      query->targetList != NIL ? linitial_node(TargetEntry, query->targetList)->resname : nullptr;
  if (name != nullptr && std::strcmp(name, "agg_target") == 0) return NIL;
  List* limits = query->limitOffset != nullptr ? list_make2(query->limitCount, query->limitOffset)
                                               : list_make1(query->limitCount);
  auto* node = reinterpret_cast<Node*>(limits);
  return contain_volatile_functions(node) || contain_subplans(node) ? NIL : limits;
}

Path* make_path(PlannerInfo* root, RelOptInfo* table, const Goal& goal, const IndexOptInfo* index,
                int workers) {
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

  // NaN is the greatest float, so it comes first in descending order and passes "> x".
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
      .ordered = goal.order != nullptr,
      .nulls_first = goal.order != nullptr && goal.order->pk_nulls_first,
      .nan_first = goal.order != nullptr && sorts_descending(goal.order),
      .has_threshold = has_threshold,
      .threshold_keeps_nan = has_threshold && goal.threshold.greater,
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

IndexOptInfo* find_index(const RelOptInfo* table, const Distance& distance) {
  IndexOptInfo* smallest = nullptr;
  for (int i = 0; enable_indexscan && !distance.paired && i < list_length(table->indexlist); ++i) {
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

/// The rows of the largest of some tables, or a guess if they are yet to be sized.
double most_rows(const PlannerInfo* root, const Bitmapset* tables) {
  double rows = 0;
  for (int i = -1; (i = bms_next_member(tables, i)) >= 0 && i < root->simple_rel_array_size;) {
    if (const RelOptInfo* table = root->simple_rel_array[i]) rows = std::max(rows, table->rows);
  }
  return rows > 0 ? rows : kUnknownRepeats;
}

/// For about how many rows of outer queries an expression is evaluated; zero if it uses none.
double outer_rows(const PlannerInfo* root, Expr* expression) {
  double rows = 0;
  for (PlannerInfo* outer = root->parent_root; outer != nullptr; outer = outer->parent_root) {
    for (int i = 0; i < list_length(outer->plan_params); ++i) {
      const auto* item = list_nth_node(PlannerParamItem, outer->plan_params, i);
      const auto is_item = [item](Node* node) {
        return is_executor_param(node) && reinterpret_cast<Param*>(node)->paramid == item->paramId;
      };
      if (!any_node(reinterpret_cast<Node*>(expression), is_item)) continue;
      const auto* column = reinterpret_cast<const Var*>(item->item);
      rows = std::max(
          rows, most_rows(outer, IsA(column, Var) ? bms_make_singleton(column->varno) : nullptr));
    }
  }
  return rows;
}

/// Packing a table once computes its column ahead of the quals that change from scan to scan. That
/// must not raise an error that they would have prevented.
bool can_pack(const RelOptInfo* table, const Goal& goal) {
  auto* column = reinterpret_cast<Node*>(goal.distance.column());
  const int quals = list_length(table->baserestrictinfo) +
                    (goal.join != nullptr ? list_length(goal.join->ppi_clauses) : 0);
  return IsA(column, Var) || (quals == (goal.threshold_clause != nullptr ? 1 : 0) &&
                              !any_node(column, is_executor_param));
}

void add_search(PlannerInfo* root, RelOptInfo* table, Goal goal) {
  const IndexOptInfo* index = find_index(table, goal.distance);
  if (goal.join == nullptr && !goal.distance.paired &&
      (goal.order != nullptr || goal.threshold_clause != nullptr)) {
    goal.repeats = outer_rows(root, goal.distance.query());
  }
  const bool aligns = goal.distance.function.aligns();
  // Aligning costs so much more than reading that any filter can make the heap the cheaper source.
  const bool reads_heap =
      enable_seqscan && (index == nullptr || (aligns && table->rows < table->tuples));
  if (index == nullptr && !reads_heap) return;
  // The planner charges every path alike for a score in the select list, and cannot see that a
  // search has it already. A sequential scan would compute as many, one at a time.
  const bool scores_every_row =
      aligns && goal.threshold_clause == nullptr && projects_in_scan(root) &&
      (goal.order != nullptr || root->tuple_fraction <= 0 || goal.distance.paired);
  if (goal.join == nullptr && (scores_every_row || chosen_device().api != protocol::Api::kAuto)) {
    table->pathlist = without_sequential_scans(table->pathlist);
    table->partial_pathlist = without_sequential_scans(table->partial_pathlist);
  }
  if (index != nullptr) add_path(table, make_path(root, table, goal, index, 0));
  if (!reads_heap) return;
  if (!can_pack(table, goal)) goal.repeats = 0;
  Path* path = make_path(root, table, goal, nullptr, 0);
  // Sequences are scored on the engine's threads.
  const int workers =
      !aligns && path->parallel_safe && goal.join == nullptr
          ? compute_parallel_worker(table, table->pages, -1, max_parallel_workers_per_gather)
          : 0;
  add_path(table, path);
  if (workers > 0) add_partial_path(table, make_path(root, table, goal, nullptr, workers));
}

std::optional<Goal> match_order(PlannerInfo* root, RelOptInfo* table) {
  if (root->query_pathkeys == NIL) return std::nullopt;
  auto* key = linitial_node(PathKey, root->query_pathkeys);
  if ((key->pk_opfamily != kFloatOrder && key->pk_opfamily != INTEGER_BTREE_FAM_OID) ||
      key->pk_eclass->ec_has_volatile)
    return std::nullopt;
  const EquivalenceMember* member = find_computable_ec_member(
      root, key->pk_eclass, table->reltarget->exprs, table->relids, false);
  const auto ranking =
      member != nullptr ? match_ranking(root, table, member->em_expr) : std::nullopt;
  if (!ranking || ranking->distance.paired || sorts_descending(key) != (ranking->line.slope < 0))
    return std::nullopt;
  return Goal{.distance = ranking->distance, .order = key};
}

/// A score that the select list needs for every row that the scan returns.
std::optional<Distance> match_select_list(PlannerInfo* root, const RelOptInfo* table) {
  for (int i = 0; projects_in_scan(root) && i < list_length(root->processed_tlist); ++i) {
    const auto* entry = list_nth_node(TargetEntry, root->processed_tlist, i);
    if (root->tuple_fraction > 0 && entry->ressortgroupref == 0) continue;
    if (const auto score = find_score(root, table, entry->expr)) return score;
  }
  return std::nullopt;
}

/// Searches that run for each row of the other tables in a join's threshold.
void add_join_searches(PlannerInfo* root, RelOptInfo* table) {
  for (int i = 0; i < list_length(table->joininfo); ++i) {
    auto* clause = list_nth_node(RestrictInfo, table->joininfo, i);
    const auto threshold = match_comparison(root, table, clause->clause);
    if (!threshold || threshold->ranking.distance.paired || !threshold->keeps_near_rows() ||
        !join_clause_is_movable_to(clause, table))
      continue;
    Relids others = bms_difference(clause->clause_relids, table->relids);
    ParamPathInfo* join = get_baserel_parampathinfo(root, table, others);
    if (join == nullptr || !list_member_ptr(join->ppi_clauses, clause)) continue;

    add_search(
        root, table,
        {threshold->ranking.distance, nullptr, clause, *threshold, join, most_rows(root, others)});
  }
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
  std::optional<Distance> scored;
  for (int i = 0; i < list_length(table->baserestrictinfo); ++i) {
    auto* clause = list_nth_node(RestrictInfo, table->baserestrictinfo, i);
    if (IsA(clause->clause, CurrentOfExpr)) return;  // only a TID scan can run it
    if (!scored) scored = find_score(root, table, clause->clause);
    const auto threshold = match_comparison(root, table, clause->clause);
    if (!threshold) continue;
    const Distance& distance = threshold->ranking.distance;
    if (distance.paired || !threshold->keeps_near_rows()) continue;
    if (!unordered || find_index(table, unordered->distance) == nullptr) {
      unordered = {distance, nullptr, clause, *threshold};
    }
    if (ordered && ordered->threshold_clause == nullptr &&
        distance.shares_bounds_with(ordered->distance)) {
      ordered = {ordered->distance, ordered->order, clause, *threshold};
    }
  }
  add_join_searches(root, table);
  if (ordered) add_search(root, table, *ordered);
  if (unordered) add_search(root, table, *unordered);
  if (ordered || unordered || table->rows < kFewRows) return;
  const bool in_filter = scored.has_value();
  if (!in_filter) scored = match_select_list(root, table);
  if (scored) add_search(root, table, {.distance = *scored, .in_filter = in_filter});
}

}  // namespace

bool is_search_path(const Path* path) {
  return IsA(path, CustomPath) &&
         reinterpret_cast<const CustomPath*>(path)->methods == &kPathMethods;
}

void install_planner_hook() {
  next_hook = std::exchange(set_rel_pathlist_hook, callback<add_paths>);
}

}  // namespace akin::pg
