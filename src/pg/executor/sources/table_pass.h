// A sequential pass over a node's table, for the rows that pass the quals ahead of the distance.
#pragma once

#include "src/pg/executor/scan/filter.h"
#include "src/pg/types/row_decoder.h"

extern "C" {
#include <access/relscan.h>
#include <nodes/execnodes.h>
}

namespace akin::pg {

class TablePass {
 public:
  TablePass(ScanState* node, Filter& filter) : node_(node), filter_(filter) {}

  /// Makes it a share of a parallel pass; null makes it whole again.
  void share(ParallelTableScanDesc pass) { shared_ = pass; }

  /// How many of the filter's quals it checks: all, unless it is told to leave some.
  int checked_quals() const { return std::min(filter_.size(), most_quals_); }
  void check_at_most(int quals) { most_quals_ = std::min(most_quals_, quals); }

  /// Moves to the next row. After the last, or close(), the next call starts again.
  bool next();
  const ItemPointerData& tid() const { return slot_->tts_tid; }
  /// An expression of the row. It lasts until the next call of either kind.
  Row read(ExprState* column, RowDecoder& decoder);

  /// Lets go of index pages, which must not stay pinned while a cursor idles.
  void pause() { detoaster_.close(); }
  void close();

 private:
  void open();

  ScanState* node_;
  Filter& filter_;
  int most_quals_ = INT_MAX;
  ParallelTableScanDesc shared_ = nullptr;
  TableScanDesc scan_ = nullptr;
  TupleTableSlot* slot_ = nullptr;
  Detoaster detoaster_{Detoaster::kTableOrder};
  bool prefetches_ = false;
  Buffer page_ = InvalidBuffer;
};

}  // namespace akin::pg
