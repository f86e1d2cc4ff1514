#include "src/pg/planner/paths.h"

#include "src/pg/boundary.h"
#include "src/pg/executor/scan/node.h"
#include "src/pg/index/format.h"
#include "src/pg/index/handler.h"
#include "src/pg/planner/guards.h"
#include "src/pg/planner/quals.h"
#include "src/pg/planner/risk.h"
#include "src/pg/planner/search_path.h"
#include "src/pg/settings.h"

extern "C" {
#include <catalog/pg_class.h>
#include <catalog/pg_opfamily.h>
#include <catalog/pg_type.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/optimizer.h>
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

IndexOptInfo* find_index(const RelOptInfo* table, const Distance& distance) {
  IndexOptInfo* smallest = nullptr;
  for (int i = 0; enable_indexscan && !distance.paired && i < list_length(table->indexlist); ++i) {
    auto* index = list_nth_node(IndexOptInfo, table->indexlist, i);
    if ((index->indpred == NIL || index->predOK) &&
        match_index_to_operand(reinterpret_cast<Node*>(distance.column()), 0, index) &&
        is_akin_index(index->relam) &&
        (index->hypothetical || has_current_format(index->indexoid)) &&
        (smallest == nullptr || index->pages < smallest->pages)) {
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
bool can_pack(const PlannerInfo* root, const RelOptInfo* table, const Goal& goal) {
  if (varies_between_scans(goal.distance.column())) return false;
  if (risk_of(root, goal.distance.column()) == Risk::kHarmless) return true;
  for (int i = 0; i < list_length(table->baserestrictinfo); ++i) {
    const auto* qual = list_nth_node(RestrictInfo, table->baserestrictinfo, i);
    if (qual != goal.threshold_clause && !is_lasting(root, table, qual)) return false;
  }
  return goal.join == nullptr || list_length(goal.join->ppi_clauses) == 1;
}

void add_search(PlannerInfo* root, RelOptInfo* table, Goal goal) {
  if (conditions_rule_out_search(root, table)) return;
  const IndexOptInfo* index = find_index(table, goal.distance);
  if (index != nullptr && !raises_no_new_errors(root, table, goal, index)) return;
  if (goal.join == nullptr && !goal.distance.paired &&
      (goal.order != nullptr || goal.threshold_clause != nullptr)) {
    goal.repeats = outer_rows(root, goal.distance.query());
  }
  const bool aligns = goal.distance.function.aligns();
  // Aligning costs so much more than reading that any filter can make the heap the cheaper source.
  const bool reads_heap = enable_seqscan &&
                          (index == nullptr || (aligns && table->rows < table->tuples)) &&
                          raises_no_new_errors(root, table, goal, nullptr);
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
  if (index != nullptr) add_path(table, make_search_path(root, table, goal, index, 0));
  if (!reads_heap) return;
  if (!can_pack(root, table, goal)) goal.repeats = 0;
  Path* path = make_search_path(root, table, goal, nullptr, 0);
  // Sequences are scored on the engine's threads. A Gather Merge may need the sort key of a row
  // that a join will discard.
  const bool key_is_safe =
      goal.order == nullptr || !has_joins(root) || dimensions_agree(root, goal);
  const int workers =
      !aligns && path->parallel_safe && goal.join == nullptr && key_is_safe
          ? compute_parallel_worker(table, table->pages, -1, max_parallel_workers_per_gather)
          : 0;
  add_path(table, path);
  if (workers > 0) add_partial_path(table, make_search_path(root, table, goal, nullptr, workers));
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
    Goal goal{threshold->ranking.distance, nullptr, clause, *threshold};
    goal.join = parameterise(root, table, goal);
    goal.repeats = most_rows(root, bms_difference(clause->clause_relids, table->relids));
    if (goal.join != nullptr) add_search(root, table, goal);
  }
}

bool is_plain_table(const RelOptInfo* table, const RangeTblEntry* entry) {
  return entry->rtekind == RTE_RELATION && !entry->inh && entry->tablesample == nullptr &&
         (entry->relkind == RELKIND_RELATION || entry->relkind == RELKIND_MATVIEW) &&
         (table->amflags & AMFLAG_HAS_TID_RANGE) != 0 && bms_is_empty(table->lateral_relids) &&
         !is_dummy_rel(const_cast<RelOptInfo*>(table));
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

void install_planner_hook() {
  next_hook = std::exchange(set_rel_pathlist_hook, callback<add_paths>);
}

}  // namespace akin::pg
