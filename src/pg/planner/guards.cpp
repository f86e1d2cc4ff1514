#include "src/pg/planner/guards.h"

#include "src/pg/boundary.h"
#include "src/pg/index/tail.h"
#include "src/pg/planner/quals.h"
#include "src/pg/planner/search_path.h"
#include "src/pg/types/vec.h"

extern "C" {
#include <catalog/pg_proc.h>
#include <optimizer/joininfo.h>
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
}

namespace akin::pg {
namespace {

constexpr int32 kUnknownDims = -1;

/// Whether this level of the query runs for each row of an outer one.
bool is_correlated(const PlannerInfo* root) {
  for (root = root->parent_root; root != nullptr; root = root->parent_root) {
    if (root->plan_params != NIL) return true;
  }
  return false;
}

int32 dimensions_of(Expr* vector) {
  if (const auto* constant = reinterpret_cast<const Const*>(vector);
      IsA(vector, Const) && !constant->constisnull) {
    return reinterpret_cast<const VecHeader*>(PG_DETOAST_DATUM(constant->constvalue))->dims;
  }
  int32 typmod = exprTypmod(reinterpret_cast<Node*>(vector));
  if (IsA(vector, RelabelType) && typmod == kUnknownDims)  // from a domain
    return dimensions_of(reinterpret_cast<RelabelType*>(vector)->arg);
  getBaseTypeAndTypmod(exprType(reinterpret_cast<Node*>(vector)), &typmod);
  return typmod;
}

bool holds_several_shapes(const IndexContents& contents) {
  Shape first = kNullShape;
  const auto differs = [&first](Shape shape) {
    if (first == kNullShape) first = shape;
    return shape != kNullShape && shape != first;
  };
  return std::ranges::any_of(contents.version.manifest().shapes(), differs) ||
         std::ranges::any_of(contents.tail.rows(), differs, &TailRow::shape);
}

bool holds_several_dimensions(Oid oid) {
  Relation index = index_open(oid, NoLock);
  const bool several = holds_several_shapes({index, Access::kSkipChecksum});
  index_close(index, NoLock);
  return several;
}

/// The table as the query names it: for a partition, the partitioned table.
const RelOptInfo* named_table(PlannerInfo* root, const RelOptInfo* table) {
  return table->top_parent_relids == nullptr
             ? table
             : find_base_rel(root, bms_singleton_member(table->top_parent_relids));
}

/// The dimensions that the named table declares for a column of one of its members. The branches
/// of a UNION ALL may each declare others.
int32 dimensions_in(const RelOptInfo* named, const RelOptInfo* table, Expr* column) {
  if (named->rtekind == RTE_RELATION) return dimensions_of(column);
  for (int i = 0; i < list_length(table->reltarget->exprs); ++i) {
    if (equal(list_nth(table->reltarget->exprs, i), column))
      return dimensions_of(static_cast<Expr*>(list_nth(named->reltarget->exprs, i)));
  }
  return kUnknownDims;
}

/// Whether the distance could fail for some of the named table's rows, and not for others.
bool some_rows_may_fail(PlannerInfo* root, const RelOptInfo* table, const Goal& goal,
                        const IndexOptInfo* index) {
  const RelOptInfo* named = named_table(root, table);
  Expr* column = goal.distance.column();
  // An index shows that the column can be computed for each of its rows.
  const bool indexes_all =
      index != nullptr && (named == table || get_rel_relispartition(index->indexoid));
  if (!indexes_all && risk_of(root, column) != Risk::kHarmless) return true;
  if (goal.distance.function.aligns() || dimensions_in(named, table, column) != kUnknownDims)
    return false;
  return index == nullptr || named != table || index->hypothetical ||
         holds_several_dimensions(index->indexoid);
}

/// Whether the plain plan might look up the table's rows by a join's key, and so skip the others.
bool can_be_probed(const RelOptInfo* table) {
  for (int i = 0; i < list_length(table->pathlist); ++i) {
    const auto* path = static_cast<const Path*>(list_nth(table->pathlist, i));
    if (path->param_info != nullptr && !is_search_path(path)) return true;
  }
  return false;
}

/// Whether joining a table can serve as a guard. It cannot if it is only left-joined, and is taken
/// not to if it is searched itself, since two searches cannot both come last.
bool can_guard(PlannerInfo* root, const RelOptInfo* table) {
  bool filters = true;
  for (int i = 0; i < list_length(root->join_info_list); ++i) {
    const auto* join = list_nth_node(SpecialJoinInfo, root->join_info_list, i);
    if (join->jointype == JOIN_LEFT && bms_overlap(join->min_righthand, table->relids) &&
        bms_membership(join->min_righthand) == BMS_SINGLETON)
      filters = false;
  }
  for (int i = 0; i < list_length(table->joininfo); ++i) {
    const auto* qual = list_nth_node(RestrictInfo, table->joininfo, i);
    if (match_comparison(root, table, qual->clause)) return false;
    filters = filters || qual->is_pushed_down;
  }
  return filters;
}

/// Adds the tables that can guard these, directly or not, and do not join to `inner`.
Relids with_their_joins(PlannerInfo* root, Relids outer, const RelOptInfo* inner) {
  const auto joins = [root](int a, int b) {
    return have_relevant_joinclause(root, find_base_rel(root, a), find_base_rel(root, b));
  };
  for (Relids todo = bms_intersect(outer, root->all_baserels); !bms_is_empty(todo);) {
    const int known = bms_next_member(todo, -1);
    todo = bms_del_member(todo, known);
    for (int other = -1; (other = bms_next_member(root->all_baserels, other)) >= 0;) {
      if (bms_is_member(other, outer) || bms_is_member(other, inner->relids) ||
          !joins(known, other) || joins(static_cast<int>(inner->relid), other) ||
          !can_guard(root, find_base_rel(root, other)))
        continue;
      outer = bms_add_member(outer, other);
      todo = bms_add_member(todo, other);
    }
  }
  return outer;
}

/// Whether a condition calls one of the server's own volatile functions, such as nextval or a
/// lock's, or runs a subquery that has side effects.
bool has_known_effects(const PlannerInfo* root, const RestrictInfo* qual) {
  return any_node(reinterpret_cast<Node*>(qual->clause), [root](Node* node) {
    const auto has_effect = [](Oid function, void* /*context*/) {
      return function < FirstNormalObjectId && function != F_CLOCK_TIMESTAMP &&
             func_volatile(function) == PROVOLATILE_VOLATILE;
    };
    return IsA(node, SubPlan) ? risk_of(root, reinterpret_cast<Expr*>(node)) == Risk::kSideEffects
                              : check_functions_in_node(node, has_effect, nullptr);
  });
}

}  // namespace

bool conditions_rule_out_search(const PlannerInfo* root, const RelOptInfo* table) {
  for (int i = 0; i < list_length(table->baserestrictinfo); ++i) {
    const auto* qual = list_nth_node(RestrictInfo, table->baserestrictinfo, i);
    if (!is_policy(root, qual) && has_known_effects(root, qual)) return true;
  }
  return false;
}

Risk risk_of_fixed_values(const PlannerInfo* root, const Goal& goal) {
  List* values = list_copy_tail(arguments_of(goal.distance.call), 2);
  if (!goal.distance.paired) values = lappend(values, goal.distance.query());
  if (goal.threshold_clause != nullptr) values = lappend(values, goal.threshold.value);
  return risk_of(root, reinterpret_cast<Expr*>(values));
}

bool dimensions_agree(const PlannerInfo* root, const Goal& goal) {
  if (goal.distance.function.aligns()) return true;
  const int32 column = dimensions_of(goal.distance.column());
  const int32 query = dimensions_of(goal.distance.query());
  if (column == kUnknownDims || query != kUnknownDims) return column == query && query > 0;
  return !contain_var_clause(reinterpret_cast<Node*>(goal.distance.query())) &&
         !is_correlated(root);
}

ParamPathInfo* parameterise(PlannerInfo* root, RelOptInfo* table, const Goal& goal) {
  const RestrictInfo* threshold = goal.threshold_clause;
  const bool may_fail = risk_of_fixed_values(root, goal) != Risk::kHarmless ||
                        !dimensions_agree(root, goal) || !goal.distance.has_constant_scoring();
  Relids outer = bms_difference(threshold->clause_relids, table->relids);
  List* guards = NIL;
  for (int i = 0; i < list_length(table->joininfo); ++i) {
    auto* qual = list_nth_node(RestrictInfo, table->joininfo, i);
    if (has_known_effects(root, qual)) return nullptr;
    // The rest of an outer join's ON, which the server leaves to the join.
    if (may_fail && !threshold->is_pushed_down && !qual->is_pushed_down &&
        bms_equal(qual->required_relids, threshold->required_relids) &&
        !bms_overlap(qual->clause_relids, table->relids)) {
      // The join checks it too.
      if (any_node(reinterpret_cast<Node*>(qual->clause), is_hashed_subplan) ||
          risk_of(root, qual->clause) == Risk::kSideEffects)
        return nullptr;
      guards = lappend(guards, qual);
      outer = bms_add_members(outer, qual->clause_relids);
    }
  }
  // The server may scan another partition sequentially under the same parameters, with no guards.
  const RelOptInfo* named = named_table(root, table);
  if (guards != NIL && named != table) return nullptr;
  if (may_fail) outer = with_their_joins(root, outer, named);

  const ParamPathInfo* shared = get_baserel_parampathinfo(root, table, outer);
  if (shared == nullptr || !list_member_ptr(shared->ppi_clauses, threshold)) return nullptr;
  ParamPathInfo* join = makeNode(ParamPathInfo);
  *join = *shared;
  join->ppi_clauses = list_concat(guards, shared->ppi_clauses);
  return join;
}

bool raises_no_new_errors(PlannerInfo* root, const RelOptInfo* table, const Goal& goal,
                          const IndexOptInfo* index) {
  if (!has_joins(root)) return true;
  const RelOptInfo* named = named_table(root, table);
  const auto is_distance = [&goal](Node* node) { return equal(node, goal.distance.call); };
  if (goal.threshold_clause != nullptr ||
      any_node(reinterpret_cast<Node*>(extract_actual_clauses(table->baserestrictinfo, false)),
               is_distance)) {
    // Whether the plain plan may discard some of the table's rows before it compares them, where
    // this plan does not: by another table, or in a partition that is scanned sequentially.
    const bool narrowed =
        goal.join == nullptr
            ? can_be_probed(table)
            : (named != table && table->baserestrictinfo != NIL) ||
                  !bms_is_subset(root->all_baserels,
                                 bms_union(goal.join->ppi_req_outer, named->relids));
    if (narrowed && some_rows_may_fail(root, table, goal, index)) return false;
  }
  if (goal.order == nullptr) return true;

  // Where a row has other dimensions, or the query is bad data, the scan passes rows up unranked,
  // and so leaves the error to the top of the plan. It can do that for nothing else, nor where a
  // Merge Append needs the key.
  if (index == nullptr && risk_of(root, goal.distance.column()) != Risk::kHarmless) return false;
  const Risk deferrable = named == table ? Risk::kBadData : Risk::kHarmless;
  if (is_correlated(root) && risk_of_fixed_values(root, goal) > deferrable) return false;
  return named == table || (!some_rows_may_fail(root, table, goal, index) &&
                            dimensions_agree(root, goal) && goal.distance.has_constant_scoring());
}

}  // namespace akin::pg
