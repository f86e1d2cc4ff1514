#include "src/pg/executor/reranker.h"

extern "C" {
#include <executor/executor.h>
#include <nodes/nodeFuncs.h>
}

namespace akin::pg {
namespace {

struct Substitution {
  const Expr* call;
  Param* param;
};

Node* substitute(Node* node, void* context) {
  const auto& substitution = *static_cast<Substitution*>(context);
  if (node != nullptr && equal(node, substitution.call)) {
    return reinterpret_cast<Node*>(substitution.param);
  }
  return mutate_children(node, substitute, context);
}

List* substitute_in(List* expressions, Substitution substitution) {
  return reinterpret_cast<List*>(substitute(reinterpret_cast<Node*>(expressions), &substitution));
}

}  // namespace

void Reranker::compile() {
  PlanState* state = &node_->ps;
  const auto* scan = reinterpret_cast<const CustomScan*>(state->plan);
  const Distance distance{static_cast<Expr*>(linitial(scan->custom_exprs)), plan_.function,
                          plan_.column_position};
  Param* param = makeNode(Param);
  param->paramkind = PARAM_EXEC;
  param->paramid = plan_.distance_param;
  param->paramtype = FLOAT8OID;
  param->paramtypmod = -1;

  // The server compiled the node for a virtual tuple, and this discards all of that.
  state->subPlan = NIL;
  state->qual = nullptr;
  if (state->ps_ProjInfo == nullptr) {
    ExecAssignScanProjectionInfo(node_);
  } else {
    state->ps_ProjInfo = ExecBuildProjectionInfo(
        substitute_in(state->plan->targetlist, {distance.call, param}), state->ps_ExprContext,
        state->ps_ResultTupleSlot, state, node_->ss_ScanTupleSlot->tts_tupleDescriptor);
  }
  List* quals = state->plan->qual;
  quals_before_ = ExecInitQual(list_truncate(list_copy(quals), plan_.quals_before), state);
  quals_after_ = ExecInitQual(
      substitute_in(list_copy_tail(quals, plan_.quals_before), {distance.call, param}), state);
  column_ = ExecInitExpr(distance.column(), state);
  query_ = ExecInitExpr(distance.query(), state);
  if (plan_.has_threshold) {
    threshold_ = ExecInitExpr(static_cast<Expr*>(lsecond(scan->custom_exprs)), state);
  }
  fmgr_info(function_of(distance.call), &function_);
}

const varlena* Reranker::evaluate_query() {
  if (query_value_ != nullptr) pfree(std::exchange(query_value_, nullptr));
  bool null = false;
  const Datum value = ExecEvalExprSwitchContext(query_, node_->ps.ps_ExprContext, &null);
  if (!null) query_value_ = PG_DETOAST_DATUM_COPY(value);
  return query_value_;
}

std::optional<double> Reranker::evaluate_threshold() const {
  bool null = false;
  const Datum value = ExecEvalExprSwitchContext(threshold_, node_->ps.ps_ExprContext, &null);
  if (null) return std::nullopt;
  const bool single = exprType(reinterpret_cast<Node*>(threshold_->expr)) == FLOAT4OID;
  return single ? DatumGetFloat4(value) : DatumGetFloat8(value);
}

bool Reranker::passes_quals_before(TupleTableSlot* row) const {
  node_->ps.ps_ExprContext->ecxt_scantuple = row;
  return ExecQual(quals_before_, node_->ps.ps_ExprContext);
}

bool Reranker::passes_with_distance(TupleTableSlot* row) {
  ExprContext* context = node_->ps.ps_ExprContext;
  context->ecxt_scantuple = row;
  MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
  bool null = false;
  const Datum stored = ExecEvalExpr(column_, context, &null);
  distance() = {nullptr, 0, null || query_value_ == nullptr};
  if (!distance().isnull) {
    Datum arguments[2];
    arguments[plan_.column_position] = PointerGetDatum(detoaster_.detoast(stored));
    arguments[1 - plan_.column_position] = PointerGetDatum(query_value_);
    distance().value = FunctionCall2(&function_, arguments[0], arguments[1]);
  }
  MemoryContextSwitchTo(caller);
  return ExecQual(quals_after_, context);
}

}  // namespace akin::pg
