#include "src/pg/executor/lookahead.h"

#include "src/pg/boundary.h"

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
  MemoryContext row_memory;
  ExprState* query;
  ExprState* threshold;
  size_t given;  // of the rows that were read
  size_t wanted;
  bool exhausted;
};

LookaheadNode& node_of(CustomScanState* state) {
  return *reinterpret_cast<LookaheadNode*>(state);
}

void begin(CustomScanState* state, EState* estate, int flags) {
  LookaheadNode& node = node_of(state);
  const auto* plan = reinterpret_cast<CustomScan*>(state->ss.ps.plan);
  outerPlanState(state) = ExecInitNode(outerPlan(plan), estate, flags);
  node.ahead = make_owned<Lookahead>();
  node.row_memory =
      AllocSetContextCreate(CurrentMemoryContext, "akin batch", ALLOCSET_DEFAULT_SIZES);
  node.query = ExecInitExpr(static_cast<Expr*>(linitial(plan->custom_exprs)), &state->ss.ps);
  node.ahead->has_thresholds = list_length(plan->custom_exprs) > 1;
  if (node.ahead->has_thresholds) {
    node.threshold = ExecInitExpr(static_cast<Expr*>(lsecond(plan->custom_exprs)), &state->ss.ps);
  }
  for (int i = 0; i < list_length(plan->custom_private); ++i) {
    estate->es_param_exec_vals[list_nth_int(plan->custom_private, i)].value =
        PointerGetDatum(node.ahead);
  }
}

TupleTableSlot* make_current(LookaheadNode& node, MinimalTuple tuple) {
  ScanState& scan = node.state.ss;
  ExecForceStoreMinimalTuple(tuple, scan.ss_ScanTupleSlot, false);
  return scan.ps.ps_ExprContext->ecxt_scantuple = scan.ss_ScanTupleSlot;
}

void forget_rows(LookaheadNode& node) {
  ExecClearTuple(node.state.ss.ss_ScanTupleSlot);
  node.ahead->first += node.ahead->rows.size();
  node.ahead->rows.clear();
  node.given = 0;
  MemoryContextReset(node.row_memory);
}

void read_ahead(LookaheadNode& node) {
  forget_rows(node);
  node.wanted = std::clamp(node.wanted * kGrowth, kFirstRows, kMostRows);
  ExprContext* context = node.state.ss.ps.ps_ExprContext;
  std::vector<Lookahead::Row>& rows = node.ahead->rows;
  while (rows.size() < node.wanted &&
         (rows.size() < kFirstRows || MemoryContextMemAllocated(node.row_memory, false) <
                                          static_cast<size_t>(work_mem) << 10)) {
    TupleTableSlot* slot = ExecProcNode(outerPlanState(&node));
    node.exhausted = TupIsNull(slot);
    if (node.exhausted) break;
    MemoryContext caller = MemoryContextSwitchTo(node.row_memory);
    Lookahead::Row row{ExecCopySlotMinimalTuple(slot), {}, {}};
    make_current(node, row.tuple);
    row.query.value = ExecEvalExpr(node.query, context, &row.query.isnull);
    if (node.threshold != nullptr)
      row.threshold.value = ExecEvalExpr(node.threshold, context, &row.threshold.isnull);
    MemoryContextSwitchTo(caller);
    rows.push_back(row);
  }
}

TupleTableSlot* execute(CustomScanState* state) {
  LookaheadNode& node = node_of(state);
  CHECK_FOR_INTERRUPTS();
  ResetExprContext(state->ss.ps.ps_ExprContext);
  if (node.given == node.ahead->rows.size() && !node.exhausted) read_ahead(node);
  if (node.given == node.ahead->rows.size()) return nullptr;
  node.ahead->current = node.ahead->first + node.given;
  TupleTableSlot* row = make_current(node, node.ahead->rows[node.given++].tuple);
  return state->ss.ps.ps_ProjInfo != nullptr ? ExecProject(state->ss.ps.ps_ProjInfo) : row;
}

void end(CustomScanState* state) {
  ExecEndNode(outerPlanState(state));
}

void rescan(CustomScanState* state) {
  LookaheadNode& node = node_of(state);
  forget_rows(node);
  node.wanted = 0;
  node.exhausted = false;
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

}  // namespace akin::pg
