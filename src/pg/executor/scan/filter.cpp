#include "src/pg/executor/scan/filter.h"

#include <numeric>

extern "C" {
#include <access/tableam.h>
#include <executor/executor.h>
#include <optimizer/optimizer.h>
#include <storage/bufmgr.h>
#include <storage/predicate.h>
}

namespace akin::pg {
namespace {

/// Moving a scan costs about as much as reading one cached page, so it reads several at a time.
constexpr BlockNumber kRangePages = 8;
/// Steps of this share of a table, the golden ratio's inverse, spread most evenly over it.
constexpr double kStepShare = 0.618;

/// A step that visits each of so many ranges once, and soon comes near any of them. The rows that
/// pass a filter often lie together, as the newest do.
uint64 scattering_step(uint64 ranges) {
  auto step = static_cast<uint64>(kStepShare * static_cast<double>(ranges));
  while (std::gcd(step, ranges) != 1) ++step;
  return step;
}

}  // namespace

void Filter::compile(const QualPrefixes& prefixes) {
  const auto note_parameters = [this](Node* node) {
    if (is_executor_param(node)) {
      policy_parameters_ =
          bms_add_member(policy_parameters_, reinterpret_cast<Param*>(node)->paramid);
    } else if (IsA(node, SubPlan)) {
      const Plan* plan =
          exec_subplan_get_plan(node_->ps.state->es_plannedstmt, reinterpret_cast<SubPlan*>(node));
      policy_parameters_ = bms_add_members(policy_parameters_, plan->extParam);
    }
    return false;
  };
  bool any_row_read = false;
  for (int i = 0; i < prefixes.before_distance; ++i) {
    auto* qual = static_cast<Node*>(list_nth(node_->ps.plan->qual, i));
    const bool reads_row = contain_var_clause(qual) || contain_volatile_functions(qual);
    // Ending at a hidden row would tell that it passed the quals ahead of this one.
    const Qual compiled{ExecInitQual(list_make1(qual), &node_->ps),
                        !reads_row && (i >= prefixes.policies || !any_row_read)};
    quals_.push_back(compiled);
    any_row_read = any_row_read || reads_row;
    if (i < prefixes.policies) any_node(qual, note_parameters);
  }
}

bool Filter::passes(TupleTableSlot* row, int first, int last) {
  Assert(last <= size());
  ExprContext* context = node_->ps.ps_ExprContext;
  context->ecxt_scantuple = row;
  for (int i = first; i < last; ++i) {
    if (ExecQual(quals_[i].state, context)) continue;
    rejects_all_ = quals_[i].ends_scan;
    return false;
  }
  return true;
}

bool Filter::passes_any_row(bool in_order) {
  Relation table = node_->ss_currentRelation;
  Snapshot snapshot = node_->ps.state->es_snapshot;
  TupleTableSlot* row = node_->ss_ScanTupleSlot;
  const auto row_passes = [&] {
    CHECK_FOR_INTERRUPTS();
    ResetExprContext(node_->ps.ps_ExprContext);
    return passes(row, 0, size());
  };
  if (ItemPointerIsValid(&last_passed_) &&
      table_tuple_fetch_row_version(table, &last_passed_, snapshot, row) && row_passes())
    return true;

  PredicateLockRelation(table, snapshot);  // a scan of a range of TIDs takes none
  const uint64 ranges = RelationGetNumberOfBlocks(table) / kRangePages + 1;
  const uint64 step = in_order ? 1 : scattering_step(ranges);
  TableScanDesc scan = nullptr;
  bool found = false;
  for (uint64 i = 0; i < ranges && !found && !rejects_all_; ++i) {
    const auto block = static_cast<BlockNumber>(i * step % ranges * kRangePages);
    ItemPointerData first;
    ItemPointerData last;
    ItemPointerSet(&first, block, FirstOffsetNumber);
    ItemPointerSet(&last, block + kRangePages - 1, MaxOffsetNumber);
    if (scan == nullptr) {
      scan = table_beginscan_tidrange(table, snapshot, &first, &last);
    } else {
      table_rescan_tidrange(scan, &first, &last);
    }
    while (!found && !rejects_all_ &&
           table_scan_getnextslot_tidrange(scan, ForwardScanDirection, row))
      found = row_passes();
  }
  if (found) last_passed_ = row->tts_tid;
  ExecClearTuple(row);
  if (scan != nullptr) table_endscan(scan);
  return found;
}

}  // namespace akin::pg
