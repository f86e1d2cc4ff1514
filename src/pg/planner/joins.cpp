#include "src/pg/planner/joins.h"

#include "src/pg/boundary.h"
#include "src/pg/executor/join/lookahead.h"
#include "src/pg/executor/scan/search_plan.h"
#include "src/pg/planner/risk.h"
#include "src/pg/planner/search_path.h"

extern "C" {
#include <optimizer/optimizer.h>
#include <optimizer/paths.h>
}

namespace akin::pg {
namespace {

set_join_pathlist_hook_type next_hook = nullptr;

/// Turns an expression of the inner side into one of an outer row.
struct Translation {
  const PathTarget* outer;
  const RelOptInfo* subquery;  ///< the outermost that the expression is in, or null
  bool failed = false;
};

Node* outer_column(Node* reference, Translation& translation) {
  for (int i = 0; i < list_length(translation.outer->exprs); ++i) {
    auto* column = static_cast<Node*>(list_nth(translation.outer->exprs, i));
    const auto* a = reinterpret_cast<const Var*>(column);
    const auto* b = reinterpret_cast<const Var*>(reference);
    if (nodeTag(column) != nodeTag(reference)) continue;
    if (IsA(column, Var) ? a->varno == b->varno && a->varattno == b->varattno
                         : IsA(column, PlaceHolderVar) &&
                               reinterpret_cast<PlaceHolderVar*>(column)->phid ==
                                   reinterpret_cast<PlaceHolderVar*>(reference)->phid) {
      return static_cast<Node*>(copyObjectImpl(column));
    }
  }
  translation.failed = true;
  return reference;
}

Node* translate(Node* node, void* context) {
  auto& translation = *static_cast<Translation*>(context);
  if (node == nullptr) return nullptr;
  if (IsA(node, Var) || IsA(node, PlaceHolderVar)) {
    if (translation.subquery == nullptr) return outer_column(node, translation);
  } else if (is_executor_param(node)) {
    const List* items =
        translation.subquery != nullptr ? translation.subquery->subplan_params : NIL;
    for (int i = 0; i < list_length(items); ++i) {
      const auto* item = list_nth_node(PlannerParamItem, items, i);
      if (item->paramId == reinterpret_cast<Param*>(node)->paramid)
        return outer_column(item->item, translation);
    }
  } else if (!IsA(node, SubPlan) && !IsA(node, AlternativeSubPlan)) {
    return mutate_children(node, translate, context);
  }
  translation.failed = true;
  return node;
}

/// The searches that one lookahead serves.
struct Hints {
  const PlannerInfo* root;
  const PathTarget* outer;
  List* expressions = NIL;
  List* params = NIL;

  /// Null if an outer row does not give it, or if evaluating it early could be noticed.
  Node* of_outer_row(Expr* expression, const RelOptInfo* subquery) const {
    Translation translation{outer, subquery};
    Node* translated = translate(reinterpret_cast<Node*>(expression), &translation);
    return translation.failed || risk_of(root, expression) > Risk::kBadData ? nullptr : translated;
  }

  void add(const CustomPath* search, const RelOptInfo* subquery) {
    const SearchPlan plan = SearchPlan::from(search->custom_private);
    if (!plan.repeats) return;
    const List* arguments = arguments_of(static_cast<Expr*>(lsecond(search->custom_private)));
    Node* query =
        of_outer_row(static_cast<Expr*>(list_nth(arguments, 1 - plan.column_position)), subquery);
    if (query == nullptr) return;
    List* found = list_make1(query);
    if (Node* threshold =
            plan.has_threshold
                ? of_outer_row(static_cast<Expr*>(lthird(search->custom_private)), subquery)
                : nullptr) {
      found = lappend(found, threshold);
    }
    if (expressions == NIL) expressions = found;
    if (equal(expressions, found)) params = lappend_int(params, plan.lookahead_param);
  }

  template <class Kind>
  void search_under(const Path* path, const RelOptInfo* subquery) {
    const auto* node = reinterpret_cast<const Kind*>(path);
    if constexpr (requires { node->subpaths; }) {
      for (int i = 0; i < list_length(node->subpaths); ++i)
        search(static_cast<Path*>(list_nth(node->subpaths, i)), subquery);
    } else {
      search(node->subpath, subquery);
    }
  }

  /// Looks through the nodes that run their input once each time that they run.
  void search(const Path* path, const RelOptInfo* subquery) {
    check_stack_depth();
    switch (nodeTag(path)) {
      case T_CustomPath:
        if (is_search_path(path)) add(reinterpret_cast<const CustomPath*>(path), subquery);
        return;
      case T_SubqueryScanPath:
        return search_under<SubqueryScanPath>(path, subquery != nullptr ? subquery : path->parent);
      case T_NestPath:
        return search(reinterpret_cast<const JoinPath*>(path)->outerjoinpath, subquery);
      case T_AppendPath:
        return search_under<AppendPath>(path, subquery);
      case T_MergeAppendPath:
        return search_under<MergeAppendPath>(path, subquery);
      case T_LimitPath:
        return search_under<LimitPath>(path, subquery);
      case T_ProjectionPath:
        return search_under<ProjectionPath>(path, subquery);
      case T_SortPath:
      case T_IncrementalSortPath:
        return search_under<SortPath>(path, subquery);
      case T_AggPath:
        return search_under<AggPath>(path, subquery);
      case T_WindowAggPath:
        return search_under<WindowAggPath>(path, subquery);
      case T_LockRowsPath:
        return search_under<LockRowsPath>(path, subquery);
      case T_MemoizePath:
        return search_under<MemoizePath>(path, subquery);
      default:
        return;
    }
  }
};

Plan* make_plan(PlannerInfo* /*root*/, RelOptInfo* /*outer*/, CustomPath* path, List* targets,
                List* /*clauses*/, List* children) {
  CustomScan* plan = makeNode(CustomScan);
  plan->methods = &kLookaheadScanMethods;
  plan->scan.plan.targetlist = targets;
  outerPlan(plan) = static_cast<Plan*>(linitial(children));
  plan->custom_scan_tlist = static_cast<List*>(copyObjectImpl(outerPlan(plan)->targetlist));
  plan->custom_exprs = static_cast<List*>(linitial(path->custom_private));
  plan->custom_private = static_cast<List*>(lsecond(path->custom_private));
  return &plan->scan.plan;
}

/// Its expressions are of its own rows, so they do not depend on what parameterises it.
const CustomPathMethods kPathMethods = {kLookaheadNodeName, callback<make_plan>, nullptr};

/// The row identity of an UPDATE or DELETE of partitions, which a custom scan may not pass on.
bool is_row_identity(Node* node) {
  return IsA(node, Var) && reinterpret_cast<Var*>(node)->varno == ROWID_VAR;
}

void add_lookahead(PlannerInfo* root, JoinPath* join) {
  Path* outer = join->outerjoinpath;
  if (join->innerjoinpath->param_info == nullptr ||
      (IsA(outer, CustomPath) && reinterpret_cast<CustomPath*>(outer)->methods == &kPathMethods)) {
    return;
  }
  Hints hints{root, outer->pathtarget};
  hints.search(join->innerjoinpath, nullptr);
  if (hints.params == NIL ||
      any_node(reinterpret_cast<Node*>(outer->pathtarget->exprs), is_row_identity))
    return;

  CustomPath* lookahead = makeNode(CustomPath);
  lookahead->path = *outer;
  NodeSetTag(lookahead, T_CustomPath);
  // The server would check the table's conditions that have no columns again, above this node.
  lookahead->path.parent = makeNode(RelOptInfo);
  *lookahead->path.parent = *outer->parent;
  lookahead->path.parent->baserestrictinfo = NIL;
  lookahead->path.pathtype = T_CustomScan;
  lookahead->path.parallel_aware = false;
  lookahead->methods = &kPathMethods;
  lookahead->custom_paths = list_make1(outer);
  lookahead->custom_private = list_make2(hints.expressions, hints.params);
  join->outerjoinpath = &lookahead->path;
}

/// A search that repeats is already costed as one of a batch, so the joins keep their costs.
void add_lookaheads(PlannerInfo* root, RelOptInfo* join, RelOptInfo* outer, RelOptInfo* inner,
                    JoinType type, JoinPathExtraData* extra) {
  if (next_hook != nullptr) next_hook(root, join, outer, inner, type, extra);
  for (const List* paths : {join->pathlist, join->partial_pathlist}) {
    for (int i = 0; i < list_length(paths); ++i) {
      if (IsA(list_nth(paths, i), NestPath))
        add_lookahead(root, static_cast<JoinPath*>(list_nth(paths, i)));
    }
  }
}

}  // namespace

void install_join_hook() {
  next_hook = std::exchange(set_join_pathlist_hook, callback<add_lookaheads>);
}

}  // namespace akin::pg
