#include "src/pg/executor/join/lookahead.h"

#include "src/pg/boundary.h"
#include "src/pg/executor/read_ahead.h"

extern "C" {
#include <executor/executor.h>
#include <utils/memutils.h>
}

namespace akin::pg {
namespace {

/// It reads few rows at first, for a reader that wants few.
constexpr size_t kFirstRows = 24;
constexpr size_t kGrowth = 40;
constexpr size_t kMostRows = 8192;

struct LookaheadNode {
  CustomScanState state;
  Lookahead* ahead;
};

Lookahead*& lookahead_of(CustomScanState* state) {
  return reinterpret_cast<LookaheadNode*>(state)->ahead;
}

void begin(CustomScanState* state, EState* estate, int flags) {
  outerPlanState(state) = ExecInitNode(outerPlan(state->ss.ps.plan), estate, flags);
  lookahead_of(state) = make_owned<Lookahead>(&state->ss);
  lookahead_of(state)->open();
}

TupleTableSlot* execute(CustomScanState* state) {
  CHECK_FOR_INTERRUPTS();
  ExprContext* context = state->ss.ps.ps_ExprContext;
  ResetExprContext(context);
  TupleTableSlot* row = context->ecxt_scantuple = lookahead_of(state)->next();
  return row != nullptr && state->ss.ps.ps_ProjInfo != nullptr
             ? ExecProject(state->ss.ps.ps_ProjInfo)
             : row;
}

void end(CustomScanState* state) {
  ExecEndNode(outerPlanState(state));
}

void rescan(CustomScanState* state) {
  lookahead_of(state)->restart();
  if (outerPlanState(state)->chgParam == nullptr) ExecReScan(outerPlanState(state));
}

Node* make_state(CustomScan* /*plan*/) {
  static const CustomExecMethods methods = [] {
    CustomExecMethods filled = {};
    filled.CustomName = kLookaheadNodeName;
    filled.BeginCustomScan = callback<begin>;
    filled.ExecCustomScan = callback<execute>;
    filled.EndCustomScan = end;
    filled.ReScanCustomScan = rescan;
    return filled;
  }();
  auto* node = static_cast<LookaheadNode*>(palloc0(sizeof(LookaheadNode)));
  NodeSetTag(node, T_CustomScanState);
  node->state.methods = &methods;
  return reinterpret_cast<Node*>(node);
}

}  // namespace

const CustomScanMethods kLookaheadScanMethods = {kLookaheadNodeName, make_state};

void Lookahead::open() {
  EState* estate = node_->ps.state;
  const auto* plan = reinterpret_cast<CustomScan*>(node_->ps.plan);
  row_memory_ = AllocSetContextCreate(CurrentMemoryContext, "akin batch", ALLOCSET_DEFAULT_SIZES);
  hint_context_ = CreateExprContext(estate);
  hint_context_->ecxt_scantuple =
      ExecInitExtraTupleSlot(estate, node_->ss_ScanTupleSlot->tts_tupleDescriptor, &TTSOpsVirtual);
  query_ = ExecInitExpr(static_cast<Expr*>(linitial(plan->custom_exprs)), &node_->ps);
  if (list_length(plan->custom_exprs) > 1)
    threshold_ = ExecInitExpr(static_cast<Expr*>(lsecond(plan->custom_exprs)), &node_->ps);
  for (int i = 0; i < list_length(plan->custom_private); ++i)
    estate->es_param_exec_vals[list_nth_int(plan->custom_private, i)].value = PointerGetDatum(this);
}

void Lookahead::forget_rows() {
  ExecClearTuple(node_->ss_ScanTupleSlot);
  ExecClearTuple(hint_context_->ecxt_scantuple);
  first_ += rows_.size();
  rows_.clear();
  given_ = 0;
  MemoryContextReset(row_memory_);
}

void Lookahead::restart() {
  forget_rows();
  batch_rows_ = 0;
  exhausted_ = false;
}

bool Lookahead::read_row() {
  TupleTableSlot* slot = ExecProcNode(outerPlanState(node_));
  exhausted_ = TupIsNull(slot);
  if (exhausted_) return false;
  MemoryContext caller = MemoryContextSwitchTo(row_memory_);
  MinimalTuple row = ExecCopySlotMinimalTuple(slot);
  MemoryContextSwitchTo(caller);
  rows_.push_back(row);
  return true;
}

/// The first row has been asked for. Whether more may follow it can change as the plan runs.
void Lookahead::read_batch() {
  forget_rows();
  if (!read_row()) return;
  MemoryContext caller = MemoryContextSwitchTo(row_memory_);
  const bool allowed = may_read_ahead(&node_->ps, risk_of_reading_on(outerPlanState(node_)));
  MemoryContextSwitchTo(caller);
  if (!allowed) return;

  batch_rows_ = std::clamp(batch_rows_ * kGrowth, kFirstRows, kMostRows);
  const auto has_room = [this] {
    return rows_.size() < kFirstRows ||
           MemoryContextMemAllocated(row_memory_, false) < static_cast<size_t>(work_mem) << 10;
  };
  while (rows_.size() < batch_rows_ && has_room() && read_row()) {
  }
}

TupleTableSlot* Lookahead::next() {
  if (given_ == rows_.size() && !exhausted_) read_batch();
  if (given_ == rows_.size()) return nullptr;
  ExecForceStoreMinimalTuple(rows_[given_++], node_->ss_ScanTupleSlot, false);
  return node_->ss_ScanTupleSlot;
}

Lookahead::Hint Lookahead::hint(uint64 row) {
  Assert(has_read(row));
  ResetExprContext(hint_context_);
  ExecForceStoreMinimalTuple(rows_[row - first_], hint_context_->ecxt_scantuple, false);
  const auto evaluate = [this](ExprState* expression) {
    MemoryContext caller = MemoryContextSwitchTo(hint_context_->ecxt_per_tuple_memory);
    const std::optional<NullableDatum> result = try_evaluate(expression, hint_context_);
    MemoryContextSwitchTo(caller);
    return result.value_or(NullableDatum{0, true});
  };
  return {evaluate(query_),
          threshold_ != nullptr ? std::optional(evaluate(threshold_)) : std::nullopt};
}

}  // namespace akin::pg
