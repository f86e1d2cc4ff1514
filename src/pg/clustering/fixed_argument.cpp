#include "src/pg/clustering/fixed_argument.h"

extern "C" {
#include <nodes/execnodes.h>
#include <utils/datum.h>
}

namespace akin::pg {
namespace {

/// The child from which a node takes a column, provided that one scan of the node computes the
/// child's rows only once. Otherwise, and for kinds of node that are not listed, it is null.
const PlanState* source_of(const PlanState* node, const Var* column) {
  switch (nodeTag(node)) {
    case T_SubqueryScanState:
      return reinterpret_cast<const SubqueryScanState*>(node)->subplan;
    case T_CteScanState:
      return reinterpret_cast<const CteScanState*>(node)->cteplanstate;
    case T_MaterialState:
      return outerPlanState(node);
    case T_NestLoopState: {
      const auto* join = reinterpret_cast<const NestLoop*>(node->plan);
      const PlanState* inner = innerPlanState(node);
      if (column->varno == OUTER_VAR) return outerPlanState(node);
      const bool replays = IsA(inner, MaterialState) || IsA(inner, CteScanState);
      return replays && join->nestParams == NIL && join->join.jointype == JOIN_INNER ? inner
                                                                                     : nullptr;
    }
    default:
      return nullptr;
  }
}

bool yields_one_row(const Plan* plan) {
  if (IsA(plan, Result)) return outerPlan(plan) == nullptr;
  if (IsA(plan, Limit)) {
    const auto* limit = reinterpret_cast<const Limit*>(plan);
    const auto* count = reinterpret_cast<const Const*>(limit->limitCount);
    return limit->limitOption == LIMIT_OPTION_COUNT && count != nullptr && IsA(count, Const) &&
           !count->constisnull && DatumGetInt64(count->constvalue) == 1;
  }
  const auto* aggregate = reinterpret_cast<const Agg*>(plan);
  return IsA(plan, Agg) && aggregate->aggstrategy == AGG_PLAIN && aggregate->groupingSets == NIL;
}

/// Whether an aggregate's argument is constant, or is a column of a subquery that has one row.
bool is_fixed_by_plan(FunctionCallInfo fcinfo, int position) {
  const Aggref* call = AggGetAggref(fcinfo);
  if (call == nullptr) return false;  // it is called as a window function
  const Expr* value = list_nth_node(TargetEntry, call->args, position - 1)->expr;
  if (is_constant_in_scan(reinterpret_cast<const Node*>(value))) return true;

  const PlanState* node = outerPlanState(fcinfo->context);
  while (node != nullptr && IsA(value, Var)) {
    if (yields_one_row(node->plan)) return true;
    const AttrNumber number = reinterpret_cast<const Var*>(value)->varattno;
    if (number < 1 || number > list_length(node->plan->targetlist)) break;
    value = list_nth_node(TargetEntry, node->plan->targetlist, number - 1)->expr;
    if (IsA(value, Var)) node = source_of(node, reinterpret_cast<const Var*>(value));
  }
  return false;
}

}  // namespace

void refuse_varying_argument(const char* name) {
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("%s must be the same for all rows of a group", name));
}

void FixedArgument::check(NullableDatum value, bool by_value, const char* name,
                          MemoryContext context) {
  const int length = by_value ? sizeof(Datum) : -1;
  if (!std::exchange(seen_, true)) {
    MemoryContext caller = MemoryContextSwitchTo(context);
    first_ = {value.isnull ? 0 : datumCopy(value.value, by_value, length), value.isnull};
    MemoryContextSwitchTo(caller);
    return;
  }
  // The first comparison finds two pointers to one TOASTed value equal without reading it.
  if (value.isnull != first_.isnull ||
      !(value.isnull || datumIsEqual(value.value, first_.value, by_value, length) ||
        datum_image_eq(value.value, first_.value, by_value, length))) {
    refuse_varying_argument(name);
  }
}

void FixedArgument::check(FunctionCallInfo fcinfo, int position, bool by_value, const char* name,
                          MemoryContext context) {
  if (!seen_ && !fixed_by_plan_) fixed_by_plan_ = is_fixed_by_plan(fcinfo, position);
  if (!fixed_by_plan_) check(fcinfo->args[position], by_value, name, context);
}

}  // namespace akin::pg
