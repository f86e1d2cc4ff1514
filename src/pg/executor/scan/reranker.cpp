#include "src/pg/executor/scan/reranker.h"

#include "src/pg/executor/read_ahead.h"
#include "src/pg/functions/significance.h"
#include "src/pg/types/sequence.h"

extern "C" {
#include <access/detoast.h>
#include <executor/executor.h>
#include <utils/memutils.h>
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
  auto* call = static_cast<Expr*>(linitial(scan->custom_exprs));
  Param* param = makeNode(Param);
  param->paramkind = PARAM_EXEC;
  param->paramid = plan_.distance_param;
  param->paramtype = exprType(reinterpret_cast<Node*>(call));
  param->paramtypmod = -1;

  // The server compiled the node for a virtual tuple, and this discards all of that.
  state->subPlan = NIL;
  state->qual = nullptr;
  if (state->ps_ProjInfo == nullptr) {
    ExecAssignScanProjectionInfo(node_);
  } else {
    state->ps_ProjInfo = ExecBuildProjectionInfo(
        substitute_in(state->plan->targetlist, {call, param}), state->ps_ExprContext,
        state->ps_ResultTupleSlot, state, node_->ss_ScanTupleSlot->tts_tupleDescriptor);
  }
  List* quals = list_copy_tail(state->plan->qual, plan_.quals.before_distance);
  quals_after_ = ExecInitQual(substitute_in(quals, {call, param}), state);
  node_needs_distance_ = quals != NIL || any_node(reinterpret_cast<Node*>(state->plan->targetlist),
                                                  [call](Node* part) { return equal(part, call); });
  const List* arguments = arguments_of(call);
  argument_count_ = std::min<size_t>(list_length(arguments), kMaxArguments);
  for (size_t i = 0; i < argument_count_; ++i) {
    arguments_[i] = ExecInitExpr(static_cast<Expr*>(list_nth(arguments, i)), state);
  }
  if (plan_.function.aligns()) call_ = ExecInitExpr(call, state);
  fixed_values_ = AllocSetContextCreate(CurrentMemoryContext, "akin query", ALLOCSET_DEFAULT_SIZES);
  if (plan_.has_threshold) {
    threshold_ = ExecInitExpr(static_cast<Expr*>(lsecond(scan->custom_exprs)), state);
  }
  if (plan_.limited) limits_ = ExecInitExprList(list_copy_tail(scan->custom_exprs, 1), state);
  fmgr_info(function_of(call), &function_);
}

std::optional<NullableDatum> Reranker::evaluate(ExprState* fixed, bool early) const {
  ExprContext* context = node_->ps.ps_ExprContext;
  if (early && plan_.fixed_values_risk == Risk::kBadData) return try_evaluate(fixed, context);
  NullableDatum result = {};
  result.value = ExecEvalExpr(fixed, context, &result.isnull);
  return result;
}

Reranker::Fixed Reranker::evaluate_fixed(bool early) {
  MemoryContextReset(fixed_values_);
  MemoryContext caller = MemoryContextSwitchTo(fixed_values_);
  Fixed outcome = Fixed::kValues;
  for (int i = plan_.paired ? 2 : 0; i < static_cast<int>(argument_count_); ++i) {
    if (i == plan_.column_position) continue;
    const std::optional<NullableDatum> value = evaluate(arguments_[i], early);
    NullableDatum& fixed = values_[i] = value.value_or(NullableDatum{0, true});
    if (fixed.isnull) outcome = std::max(outcome, value ? Fixed::kNull : Fixed::kBadData);
    if (i < 2 && !fixed.isnull) fixed.value = PointerGetDatum(PG_DETOAST_DATUM_COPY(fixed.value));
  }
  MemoryContextSwitchTo(caller);
  return outcome;
}

std::optional<double> Reranker::evaluate_limit() const {
  double rows = 0;
  for (int i = 0; i < list_length(limits_); ++i) {
    bool null = false;
    const Datum value = ExecEvalExprSwitchContext(static_cast<ExprState*>(list_nth(limits_, i)),
                                                  node_->ps.ps_ExprContext, &null);
    if (null && i == 0) return std::nullopt;
    if (!null) rows += static_cast<double>(DatumGetInt64(value));
  }
  return rows >= 1 ? std::optional(rows) : std::nullopt;
}

std::optional<NullableDatum> Reranker::evaluate_threshold() const {
  MemoryContext caller = MemoryContextSwitchTo(fixed_values_);
  const std::optional<NullableDatum> threshold = evaluate(threshold_, true);
  MemoryContextSwitchTo(caller);
  return threshold;
}

double Reranker::threshold_as_number(Datum value) const {
  switch (exprType(reinterpret_cast<Node*>(threshold_->expr))) {
    case FLOAT4OID:
      return DatumGetFloat4(value);
    case INT2OID:
      return DatumGetInt16(value);
    case INT4OID:
      return DatumGetInt32(value);
    case INT8OID:
      return static_cast<double>(DatumGetInt64(value));
    default:
      return DatumGetFloat8(value);
  }
}

bool Reranker::dimensions_differ(TupleTableSlot* row) const {
  if (plan_.function.aligns() || values_[1 - plan_.column_position].isnull) return false;
  node_->ps.ps_ExprContext->ecxt_scantuple = row;
  bool null = false;
  const Datum column =
      ExecEvalExprSwitchContext(arguments_[plan_.column_position], node_->ps.ps_ExprContext, &null);
  return !null && toast_raw_datum_size(column) != toast_raw_datum_size(query());
}

NullableDatum Reranker::from_score(int score) const {
  if (plan_.function.is_score())
    return {Int32GetDatum(static_cast<int32>(-plan_.function.sign * score)), false};
  bool null = false;
  const Datum column =
      ExecEvalExpr(arguments_[plan_.column_position], node_->ps.ps_ExprContext, &null);
  Assert(!null);
  const bool is_target = plan_.column_position == 1;
  const std::optional<double> evalue =
      sw_evalue_of(*alphabet_of(plan_.function.type), text_of(is_target ? query() : column),
                   text_of(is_target ? column : query()), values().subspan(2), score);
  return {Float8GetDatum(evalue.value_or(0)), !evalue};
}

NullableDatum Reranker::vector_distance() {
  NullableDatum& column = values_[plan_.column_position];
  column.value =
      ExecEvalExpr(arguments_[plan_.column_position], node_->ps.ps_ExprContext, &column.isnull);
  if (values_[0].isnull || values_[1].isnull) return {0, true};
  column.value = PointerGetDatum(detoaster_.detoast(column.value));
  return {FunctionCall2(&function_, values_[0].value, values_[1].value), false};
}

bool Reranker::passes_with_distance(TupleTableSlot* row, float bound) {
  ExprContext* context = node_->ps.ps_ExprContext;
  context->ecxt_scantuple = row;
  MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
  NullableDatum result = {0, false};
  if (call_ == nullptr) {
    result = vector_distance();
  } else if (std::isfinite(bound)) {
    result = from_score(static_cast<int>(-bound));
  } else {
    result.value = ExecEvalExpr(call_, context, &result.isnull);
  }
  distance() = {nullptr, result.value, result.isnull};
  MemoryContextSwitchTo(caller);
  return ExecQual(quals_after_, context);
}

}  // namespace akin::pg
