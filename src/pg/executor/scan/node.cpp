#include "src/pg/executor/scan/node.h"

#include "src/pg/boundary.h"
#include "src/pg/executor/scan/search_scan.h"

extern "C" {
#include <access/parallel.h>
#include <access/tableam.h>
#include <executor/executor.h>
#include <utils/lsyscache.h>
#include <utils/ruleutils.h>
}

namespace akin::pg {
namespace {

/// In shared memory. Each worker's statistics follow, and then the parallel table scan.
struct alignas(SearchStatistics) Shared {
  int workers;

  SearchStatistics* statistics() { return reinterpret_cast<SearchStatistics*>(this + 1); }
  ParallelTableScanDesc pass() {
    return reinterpret_cast<ParallelTableScanDesc>(statistics() + workers);
  }
};

struct SearchNode {
  CustomScanState state;
  SearchScan* scan;
  Shared* shared;
};

SearchNode& node_of(void* state) {
  return *static_cast<SearchNode*>(state);
}

void begin(CustomScanState* state, EState* /*estate*/, int flags) {
  const auto* plan = reinterpret_cast<CustomScan*>(state->ss.ps.plan);
  node_of(state).scan = make_owned<SearchScan>(&state->ss, SearchPlan::from(plan->custom_private));
  node_of(state).scan->open((flags & EXEC_FLAG_EXPLAIN_ONLY) != 0);
}

TupleTableSlot* next_row(ScanState* state) {
  const SearchNode& node = node_of(state);
  MemoryContext caller = MemoryContextSwitchTo(state->ps.state->es_query_cxt);
  TupleTableSlot* row = node.scan->next();
  MemoryContextSwitchTo(caller);
  // How many hidden rows lie near a chosen point would tell what they hold.
  if (node.scan->plan().hides_rows && state->ps.instrument != nullptr)
    state->ps.instrument->nfiltered1 = 0;
  if (node.shared != nullptr && IsParallelWorker() && state->ps.instrument != nullptr) {
    node.shared->statistics()[ParallelWorkerNumber] = node.scan->statistics();
  }
  return row;
}

bool recheck_row(ScanState* state, TupleTableSlot* row) {
  return node_of(state).scan->recheck(row);
}

TupleTableSlot* execute(CustomScanState* state) {
  return ExecScan(&state->ss, callback<next_row>, callback<recheck_row>);
}

void end(CustomScanState* state) {
  node_of(state).scan->close();
}

void rescan(CustomScanState* state) {
  node_of(state).scan->restart(state->ss.ps.chgParam);
  ExecScanReScan(&state->ss);
}

Size estimate_shared(CustomScanState* state, ParallelContext* parallel) {
  return sizeof(Shared) + parallel->nworkers * sizeof(SearchStatistics) +
         table_parallelscan_estimate(state->ss.ss_currentRelation, state->ss.ps.state->es_snapshot);
}

void attach_shared(CustomScanState* state, shm_toc* /*contents*/, void* memory) {
  SearchNode& node = node_of(state);
  node.shared = static_cast<Shared*>(memory);
  node.scan->table_pass().share(node.shared->pass());
}

void initialise_shared(CustomScanState* state, ParallelContext* parallel, void* memory) {
  auto* shared = new (memory) Shared{parallel->nworkers};
  std::uninitialized_value_construct_n(shared->statistics(), shared->workers);
  table_parallelscan_initialize(state->ss.ss_currentRelation, shared->pass(),
                                state->ss.ps.state->es_snapshot);
  attach_shared(state, nullptr, memory);
}

void gather_statistics(const SearchNode& node) {
  for (SearchStatistics& of_worker : std::span(node.shared->statistics(), node.shared->workers)) {
    node.scan->statistics().add(std::exchange(of_worker, {}));
  }
}

void reinitialise_shared(CustomScanState* state, ParallelContext* /*parallel*/, void* memory) {
  table_parallelscan_reinitialize(state->ss.ss_currentRelation,
                                  static_cast<Shared*>(memory)->pass());
  gather_statistics(node_of(state));
}

void detach_shared(CustomScanState* state) {
  SearchNode& node = node_of(state);
  if (node.shared == nullptr || IsParallelWorker()) return;
  gather_statistics(node);
  node.shared = nullptr;
  node.scan->table_pass().share(nullptr);
}

void explain(CustomScanState* state, List* ancestors, ExplainState* output) {
  SearchScan& scan = *node_of(state).scan;
  auto* plan = reinterpret_cast<CustomScan*>(state->ss.ps.plan);
  if (OidIsValid(scan.plan().index)) {
    const char* name = get_rel_name(scan.plan().index);
    ExplainPropertyText(
        "Index", output->format == EXPLAIN_FORMAT_TEXT ? quote_identifier(name) : name, output);
  }
  List* names = set_deparse_context_plan(output->deparse_cxt, &plan->scan.plan, ancestors);
  ExplainPropertyText(scan.plan().ordered ? "Nearest By" : "Distance",
                      deparse_expression(static_cast<Node*>(linitial(plan->custom_exprs)), names,
                                         output->verbose, false),
                      output);
  // auto_explain asks for the counts of a plan that EXPLAIN never ran, too.
  if (output->analyze && scan.can_run()) scan.statistics().explain(output, scan.plan().hides_rows);
}

const CustomExecMethods kExecMethods = {
    .CustomName = kSearchNodeName,
    .BeginCustomScan = callback<begin>,
    .ExecCustomScan = execute,
    .EndCustomScan = end,
    .ReScanCustomScan = rescan,
    .MarkPosCustomScan = nullptr,
    .RestrPosCustomScan = nullptr,
    .EstimateDSMCustomScan = estimate_shared,
    .InitializeDSMCustomScan = initialise_shared,
    .ReInitializeDSMCustomScan = reinitialise_shared,
    .InitializeWorkerCustomScan = attach_shared,
    .ShutdownCustomScan = detach_shared,
    .ExplainCustomScan = explain,
};

Node* make_state(CustomScan* /*plan*/) {
  auto* node = static_cast<SearchNode*>(palloc0(sizeof(SearchNode)));
  NodeSetTag(node, T_CustomScanState);
  node->state.methods = &kExecMethods;
  return reinterpret_cast<Node*>(node);
}

}  // namespace

const CustomScanMethods kSearchScanMethods = {kSearchNodeName, make_state};

}  // namespace akin::pg
