#include "src/pg/executor/heap_feed.h"

#include "kernels/stopwatch.h"
#include "src/pg/prefetch.h"
#include "src/pg/settings.h"

extern "C" {
#include <access/tableam.h>
#include <executor/executor.h>
}

namespace akin::pg {
namespace {

constexpr BlockNumber kCachedPages = 128;

size_t work_bytes() {
  return static_cast<size_t>(work_mem) << 10;
}

}  // namespace

uint64 HeapFeed::survey() {
  close();
  if (chosen_device().api == protocol::Api::kAuto) {
    statistics().fall_back("rows that are read once score faster in place than they travel");
  } else {
    dispatcher_.check_device();
    packer_.emplace(work_bytes());
  }

  rows_.reserve(256);
  const kernels::Stopwatch pass;
  Relation table = node_->ss_currentRelation;
  TupleTableSlot* slot = node_->ss_ScanTupleSlot;
  ExprContext* context = node_->ps.ps_ExprContext;
  TableScanDesc scan = shared_pass_ != nullptr
                           ? table_beginscan_parallel(table, shared_pass_)
                           : table_beginscan(table, node_->ps.state->es_snapshot, 0, nullptr);
  context->ecxt_scantuple = slot;
  uint64 rows = 0;
  // A small table is in the cache already, and a filter may want few of the values.
  const bool prefetches = TTS_IS_BUFFERTUPLE(slot) && filter_ == nullptr &&
                          static_cast<BlockNumber>(table->rd_rel->relpages) > kCachedPages;
  Buffer page = InvalidBuffer;
  while (table_scan_getnextslot(scan, ForwardScanDirection, slot)) {
    CHECK_FOR_INTERRUPTS();
    ResetExprContext(context);
    if (prefetches && page != reinterpret_cast<BufferHeapTupleTableSlot*>(slot)->buffer) {
      page = reinterpret_cast<BufferHeapTupleTableSlot*>(slot)->buffer;
      prefetch_page(page);
    }
    if (!ExecQual(filter_, context)) {
      InstrCountFiltered1(node_, 1);
      continue;
    }
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    bool null = false;
    const Datum value = ExecEvalExpr(column_, context, &null);
    const Floats row = null ? Floats() : decoder_.decode(detoaster_.detoast(value));
    MemoryContextSwitchTo(caller);
    add_row(slot->tts_tid, row);
    ++rows;
  }
  ExecClearTuple(slot);
  table_endscan(scan);
  detoaster_.close();

  if (!packer_) statistics().timing.kernel_ms += pass.ms();
  while (const PackedSegment* batch = packer_ ? packer_->flush() : nullptr) offload(*batch);
  packer_.reset();
  if (spilled_ != nullptr) spill();
  statistics().scored += rows;
  return rows;
}

void HeapFeed::add_row(const ItemPointerData& tid, Floats row) {
  if (packer_ && quest_.scores(row.size())) {
    if (const PackedSegment* batch = packer_->add(label_of(tid), row)) offload(*batch);
  } else if (const float bound = quest_.bound_of(row); quest_.wants(bound)) {
    keep(bound, tid);
  }
}

void HeapFeed::offload(const PackedSegment& batch) {
  const Selection all{static_cast<uint32>(batch.labels.size()), quest_.limit};
  for (const Candidate& found : dispatcher_.search(batch, {*quest_.query, all})) {
    keep(found.bound, tid_of_label(batch.labels[found.slot]));
  }
}

void HeapFeed::keep(float bound, const ItemPointerData& tid) {
  rows_.push_back({bound, ItemPointerGetBlockNumber(&tid), ItemPointerGetOffsetNumber(&tid)});
  if (rows_.size() * sizeof(Candidate) >= work_bytes()) spill();
}

void HeapFeed::spill() {
  if (spilled_ == nullptr) spilled_ = BufFileCreateTemp(false);
  BufFileWrite(spilled_, rows_.data(), rows_.size() * sizeof(Candidate));
  rows_.clear();
}

void HeapFeed::collect(uint32 /*count*/, Best& best) {
  for (const Candidate& row : rows_) best.offer(row);
  if (spilled_ == nullptr) return;
  if (BufFileSeek(spilled_, 0, 0, SEEK_SET) != 0) {
    ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind a temporary file"));
  }
  Candidate chunk[BLCKSZ / sizeof(Candidate)];
  while (const size_t bytes = BufFileRead(spilled_, chunk, sizeof chunk)) {
    CHECK_FOR_INTERRUPTS();
    for (const Candidate& row : std::span(chunk, bytes / sizeof(Candidate))) best.offer(row);
  }
}

ItemPointerData HeapFeed::tid_of(const Candidate& candidate) {
  ItemPointerData tid;
  ItemPointerSet(&tid, candidate.segment, candidate.slot);
  return tid;
}

void HeapFeed::close() {
  rows_.clear();
  if (spilled_ != nullptr) BufFileClose(std::exchange(spilled_, nullptr));
}

}  // namespace akin::pg
