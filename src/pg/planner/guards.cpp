#include "src/pg/planner/guards.h"

#include "src/pg/boundary.h"
#include "src/pg/index/segments.h"
#include "src/pg/index/tail.h"
#include "src/pg/planner/quals.h"
#include "src/pg/planner/risk.h"
#include "src/pg/planner/search_path.h"
#include "src/pg/types/vec.h"

extern "C" {
#include <catalog/pg_proc.h>
#include <optimizer/joininfo.h>
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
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

bool holds_several_dimensions(Oid oid) {
  Relation index = index_open(oid, NoLock);
  uint32 first = kNullShape;
  bool several = false;
  const auto note = [&](uint32 shape) {
    if (first == kNullShape) first = shape;
    several = several || (shape != kNullShape && shape != first);
  };
  const Meta meta = read_meta(index);
  for (TailReader tail(index, meta, Access::kGlance); tail.next();) note(tail.row().shape);
  auto& directory = *make_owned<Directory>();
  read_directory(index, read_meta(index), directory);  // afresh, in case the tail was sealed
  for (const DirectoryEntry& entry : directory) note(entry.shape);
  index_close(index, NoLock);
  return several;
}

/// The table as the query names it: for a partition, the partitioned table.
const RelOptInfo* named_table(PlannerInfo* root, const RelOptInfo* table) {
  return table->top_parent_relids == nullptr
             ? table
             : find_base_rel(root, bms_singleton_member(table->top_parent_relids));
}

/// Whether the distance could fail for some of the named table's rows, and not for others.
bool some_rows_may_fail(PlannerInfo* root, const RelOptInfo* table, const Goal& goal,
                        const IndexOptInfo* index) {
  const RelOptInfo* named = named_table(root, table);
  if (named != table) index = nullptr;  // it says nothing of the other partitions
  Expr* column = goal.distance.column();
  if (index == nullptr && risk_of(root, column) != Risk::kHarmless) return true;
  if (goal.distance.function.aligns()) return false;
  // The branches of a UNION ALL may each declare other dimensions.
  if (named->rtekind == RTE_RELATION && dimensions_of(column) != kUnknownDims) return false;
  return index == nullptr || index->hypothetical || holds_several_dimensions(index->indexoid);
}

/// Whether the plain plan might look up the table's rows by a join's key, and so skip the others.
bool can_be_probed(const RelOptInfo* table) {
  for (int i = 0; i < list_length(table->pathlist); ++i) {
    const auto* path = static_cast<const Path*>(list_nth(table->pathlist, i));
    if (path->param_info != nullptr && !is_search_path(path)) return true;
  }
  return false;
}

/// Adds the tables that join to these, directly or not, and do not join to `inner`.
Relids with_their_joins(PlannerInfo* root, Relids outer, const RelOptInfo* inner) {
  const auto joins = [root](int a, int b) {
    return have_relevant_joinclause(root, find_base_rel(root, a), find_base_rel(root, b));
  };
  for (Relids todo = bms_intersect(outer, root->all_baserels); !bms_is_empty(todo);) {
    const int known = bms_next_member(todo, -1);
    todo = bms_del_member(todo, known);
    for (int other = -1; (other = bms_next_member(root->all_baserels, other)) >= 0;) {
      if (bms_is_member(other, outer) || bms_is_member(other, inner->relids) ||
          !joins(known, other) || joins(static_cast<int>(inner->relid), other))
        continue;
      outer = bms_add_member(outer, other);
      todo = bms_add_member(todo, other);
    }
  }
  return outer;
}

/// A subquery, or one of the server's own volatile functions, such as nextval or a lock's.
bool has_known_effect(Node* node) {
  const auto is_built_in_and_volatile = [](Oid function, void* /*context*/) {
    return function < FirstNormalObjectId && func_volatile(function) == PROVOLATILE_VOLATILE;
  };
  return IsA(node, SubPlan) || check_functions_in_node(node, is_built_in_and_volatile, nullptr);
}

}  // namespace

bool conditions_rule_out_search(const PlannerInfo* root, const RelOptInfo* table,
                                const Goal& goal) {
  for (int i = 0; i < list_length(table->baserestrictinfo); ++i) {
    const auto* qual = list_nth_node(RestrictInfo, table->baserestrictinfo, i);
    if (is_policy(root, qual) || risk_of(root, qual->clause) != Risk::kSideEffects) continue;
    const bool checks_rows_twice = goal.join != nullptr || fixed_values_may_fail(root, goal);
    if (checks_rows_twice || any_node(reinterpret_cast<Node*>(qual->clause), has_known_effect))
      return true;
  }
  return false;
}

bool fixed_values_may_fail(const PlannerInfo* root, const Goal& goal) {
  const List* arguments = arguments_of(goal.distance.call);
  for (int i = goal.distance.paired ? 2 : 0; i < list_length(arguments); ++i) {
    if (i != goal.distance.column_position &&
        risk_of(root, static_cast<Expr*>(list_nth(arguments, i))) != Risk::kHarmless)
      return true;
  }
  return goal.threshold_clause != nullptr && risk_of(root, goal.threshold.value) != Risk::kHarmless;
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
  const bool may_fail = fixed_values_may_fail(root, goal) || !dimensions_agree(root, goal) ||
                        !goal.distance.has_constant_scoring();
  Relids outer = bms_difference(threshold->clause_relids, table->relids);
  List* guards = NIL;
  for (int i = 0; i < list_length(table->joininfo); ++i) {
    auto* qual = list_nth_node(RestrictInfo, table->joininfo, i);
    if (risk_of(root, qual->clause) == Risk::kSideEffects) return nullptr;
    // The rest of an outer join's ON, which the server leaves to the join.
    if (may_fail && !threshold->is_pushed_down && !qual->is_pushed_down &&
        bms_equal(qual->required_relids, threshold->required_relids) &&
        !bms_overlap(qual->clause_relids, table->relids)) {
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
  if (goal.threshold_clause != nullptr) {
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

  // The scan passes rows of other dimensions up unranked, and so leaves their error to the top of
  // the plan. It can do that for nothing else, nor where a Merge Append needs the key.
  if (index == nullptr && risk_of(root, goal.distance.column()) != Risk::kHarmless) return false;
  if (is_correlated(root) && fixed_values_may_fail(root, goal)) return false;
  return named == table || (!some_rows_may_fail(root, table, goal, index) &&
                            dimensions_agree(root, goal) && goal.distance.has_constant_scoring());
}

}  // namespace akin::pg
