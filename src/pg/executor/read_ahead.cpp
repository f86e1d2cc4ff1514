#include "src/pg/executor/read_ahead.h"

#include "src/pg/boundary.h"
#include "src/pg/executor/join/lookahead.h"

extern "C" {
#include <access/xact.h>
#include <executor/executor.h>
}

namespace akin::pg {
namespace {

/// The innermost call of ExecutorRun.
struct Run {
  PlanState* root = nullptr;
  bool wants_all_rows = false;
} current_run;

ExecutorRun_hook_type next_hook = nullptr;

/// Before version 18, the hook has one more parameter.
template <class... Rest>
void run_executor(QueryDesc* query, ScanDirection direction, uint64 count, Rest... rest) {
  const volatile Run outer = current_run;  // it must survive an error's longjmp
  current_run = {query->planstate, count == 0};
  PG_TRY();
  {
    (next_hook != nullptr ? next_hook : standard_ExecutorRun)(query, direction, count, rest...);
  }
  PG_FINALLY();
  {
    current_run = {outer.root, outer.wants_all_rows};
  }
  PG_END_TRY();
}

template <class Kind>
const Kind* plan_of(const PlanState* state) {
  return reinterpret_cast<const Kind*>(state->plan);
}

/// Null if `child` is one of the node's inputs, and not a subquery's plan.
const SubPlan* subquery_of(const PlanState* parent, const PlanState* child) {
  for (const List* subqueries : {parent->initPlan, parent->subPlan}) {
    for (int i = 0; i < list_length(subqueries); ++i) {
      const auto* subquery = list_nth_node(SubPlanState, subqueries, i);
      if (subquery->planstate == child) return subquery->subplan;
    }
  }
  return nullptr;
}

/// Whether a node reads all of an input. `whole` says whether the node itself is read to its end.
bool reads_all_of(const PlanState* parent, const PlanState* input, bool whole) {
  switch (nodeTag(parent->plan)) {
    case T_Sort:
    case T_Hash:
      return true;
    case T_Agg:
      return whole || plan_of<Agg>(parent)->aggstrategy == AGG_PLAIN ||
             plan_of<Agg>(parent)->aggstrategy == AGG_HASHED;
    case T_ModifyTable:
      return whole || plan_of<ModifyTable>(parent)->returningLists == NIL;
    case T_Limit:
      return whole && plan_of<Limit>(parent)->limitCount == nullptr;
    case T_WindowAgg:
      return whole && plan_of<WindowAgg>(parent)->runCondition == NIL;
    case T_NestLoop: {
      const auto* join = reinterpret_cast<const JoinState*>(parent);
      return whole && (input == outerPlanState(parent) ||
                       (!join->single_match && join->jointype != JOIN_ANTI));
    }
    case T_HashJoin: {
      // An inner join reads one outer row before it builds its table, and no more if that is empty.
      const auto* join = reinterpret_cast<const HashJoinState*>(parent);
      return whole && (input == innerPlanState(parent) || join->hj_HashTable != nullptr ||
                       join->hj_NullInnerTupleSlot != nullptr);
    }
    case T_CustomScan:
      return whole && plan_of<CustomScan>(parent)->methods == &kLookaheadScanMethods;
    case T_Append:
    case T_CteScan:
    case T_Gather:
    case T_GatherMerge:
    case T_Group:
    case T_IncrementalSort:
    case T_LockRows:
    case T_Material:
    case T_MergeAppend:
    case T_ProjectSet:
    case T_Result:
    case T_SubqueryScan:
    case T_Unique:
      return whole;
    default:
      return false;
  }
}

/// Follows each way from the root to one node. There are several if it lies in a CTE.
struct Descent {
  const PlanState* target;
  bool reached = false;
  bool whole_on_every_way = true;
  Bitmapset* visited_ctes = nullptr;

  void visit(PlanState* node, bool whole) {
    check_stack_depth();
    if (node == target) {
      reached = true;
      whole_on_every_way = whole_on_every_way && whole;
      return;
    }
    if (IsA(node, CteScanState)) {
      const int way = 2 * plan_of<CteScan>(node)->ctePlanId + (whole ? 1 : 0);
      if (!bms_is_member(way, visited_ctes)) {
        visited_ctes = bms_add_member(visited_ctes, way);
        visit(reinterpret_cast<CteScanState*>(node)->cteplanstate, whole);
      }
    }
    const auto descend = [&](PlanState* child) {
      const SubPlan* subquery = subquery_of(node, child);
      if (subquery == nullptr) return visit(child, reads_all_of(node, child, whole));
      if (subquery->subLinkType != CTE_SUBLINK)
        visit(child, subquery->useHashTable || subquery->subLinkType == ARRAY_SUBLINK);
    };
    for_each_child(node, std::cref(descend));
  }
};

/// A node that has `started` has given a row, and so has done whatever it does only once.
Risk risk_of_reading(PlanState* node, bool started) {
  check_stack_depth();
  if (started && IsA(node, SortState)) return Risk::kHarmless;
  Risk risk = Risk::kHarmless;
  const auto raise_to = [&risk](Risk other) { risk = std::max(risk, other); };
  const auto of_subquery = [node](Node* part) {
    const bool runs =
        IsA(part, SubPlan) ||
        node->state->es_param_exec_vals[reinterpret_cast<Param*>(part)->paramid].execPlan !=
            nullptr;
    return runs ? Risk::kMayFail : Risk::kHarmless;
  };
  const auto evaluates = [&](void* expression) {
    raise_to(risk_of(static_cast<Node*>(expression), of_subquery));
  };
  evaluates(node->plan->targetlist);
  evaluates(node->plan->qual);

  bool inputs_started = false;
  switch (nodeTag(node->plan)) {
    case T_SeqScan:
    case T_WorkTableScan:
    case T_NamedTuplestoreScan:
    case T_Append:
      break;
    case T_SubqueryScan:
    case T_Material:
    case T_Limit:
    case T_Result:
    case T_IndexScan:
    case T_IndexOnlyScan:
    case T_BitmapHeapScan:
    case T_BitmapIndexScan:
    case T_BitmapAnd:
    case T_BitmapOr:
      inputs_started = started;
      // Their keys, limits and one-time filters are evaluated when they start.
      if (!started) raise_to(Risk::kMayFail);
      break;
    case T_FunctionScan:
      if (!started) evaluates(plan_of<FunctionScan>(node)->functions);
      break;
    case T_ValuesScan:
      evaluates(plan_of<ValuesScan>(node)->values_lists);
      break;
    case T_CteScan:
      raise_to(risk_of_reading(reinterpret_cast<CteScanState*>(node)->cteplanstate, started));
      break;
    case T_TableFuncScan:
      evaluates(plan_of<TableFuncScan>(node)->tablefunc);
      break;
    case T_NestLoop:
    case T_HashJoin:
    case T_MergeJoin:
      evaluates(plan_of<Join>(node)->joinqual);
      raise_to(Risk::kMayFail);
      break;
    case T_LockRows:
    case T_ModifyTable:
      return Risk::kSideEffects;
    default:
      raise_to(Risk::kMayFail);
  }
  const auto descend = [&](PlanState* child) {
    if (subquery_of(node, child) == nullptr)
      return raise_to(risk_of_reading(child, inputs_started));
    // An expression that has yet to run a subquery already counts as one that may fail.
    if (risk != Risk::kHarmless) raise_to(risk_of_reading(child, false));
  };
  for_each_child(node, std::cref(descend));
  return risk;
}

}  // namespace

void install_executor_hook() {
  next_hook = ExecutorRun_hook;
  ExecutorRun_hook = run_executor;
}

bool is_read_to_end(const PlanState* node) {
  if (current_run.root == nullptr || current_run.root->state != node->state) return false;
  Descent descent{node};
  descent.visit(current_run.root, current_run.wants_all_rows);
  return descent.reached && descent.whole_on_every_way;
}

std::optional<NullableDatum> try_evaluate(ExprState* expression, ExprContext* context) {
  // This needs no subtransaction, because such functions hold nothing but memory when they refuse
  // their input.
  MemoryContext caller = CurrentMemoryContext;
  NullableDatum result = {};
  volatile bool refused = false;
  PG_TRY();
  {
    result.value = ExecEvalExpr(expression, context, &result.isnull);
  }
  PG_CATCH();
  {
    MemoryContextSwitchTo(caller);
    if (!is_bad_data(geterrcode())) PG_RE_THROW();
    FlushErrorState();
    refused = true;
  }
  PG_END_TRY();
  return refused ? std::nullopt : std::optional(result);
}

Risk risk_of_reading_on(PlanState* node) {
  // Under SERIALIZABLE, merely reading a row takes a predicate lock.
  return std::max(risk_of_reading(node, true),
                  IsolationIsSerializable() ? Risk::kMayFail : Risk::kHarmless);
}

}  // namespace akin::pg
