#include "src/pg/executor/sources/table_pass.h"

#include "src/pg/prefetch.h"

extern "C" {
#include <access/tableam.h>
#include <executor/executor.h>
}

namespace akin::pg {
namespace {
constexpr BlockNumber kCachedPages = 128;
}

void TablePass::open() {
  Relation table = node_->ss_currentRelation;
  slot_ = node_->ss_ScanTupleSlot;
  scan_ = shared_ != nullptr ? table_beginscan_parallel(table, shared_)
                             : table_beginscan(table, node_->ps.state->es_snapshot, 0, nullptr);
  // A small table is in the cache already, and a filter may want few of the values.
  prefetches_ = TTS_IS_BUFFERTUPLE(slot_) && checked_quals() == 0 &&
                static_cast<BlockNumber>(table->rd_rel->relpages) > kCachedPages;
}

bool TablePass::next() {
  if (scan_ == nullptr) open();
  ExprContext* context = node_->ps.ps_ExprContext;
  while (table_scan_getnextslot(scan_, ForwardScanDirection, slot_)) {
    CHECK_FOR_INTERRUPTS();
    ResetExprContext(context);
    if (prefetches_ && page_ != reinterpret_cast<BufferHeapTupleTableSlot*>(slot_)->buffer) {
      page_ = reinterpret_cast<BufferHeapTupleTableSlot*>(slot_)->buffer;
      prefetch_page(page_);
    }
    if (filter_.passes(slot_, 0, checked_quals())) return true;
    InstrCountFiltered1(node_, 1);
  }
  close();
  return false;
}

Row TablePass::read(ExprState* column, RowDecoder& decoder) {
  ExprContext* context = node_->ps.ps_ExprContext;
  MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
  bool null = false;
  const Datum value = ExecEvalExpr(column, context, &null);
  const Row row = decoder.read(value, null, &detoaster_);
  MemoryContextSwitchTo(caller);
  return row;
}

void TablePass::close() {
  if (scan_ == nullptr) return;
  ExecClearTuple(slot_);
  table_endscan(std::exchange(scan_, nullptr));
  detoaster_.close();
}

}  // namespace akin::pg
