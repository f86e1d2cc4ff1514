// A node over a join's outer side. It reads rows ahead, where read_ahead.h allows that, and tells
// the searches on the inner side which queries are coming. That is only a hint: a search is right
// without it.
//
// The plan's custom_exprs hold the query, and perhaps the threshold, as expressions of an outer
// row. Its custom_private lists the parameters in which the searches look for a Lookahead.
#pragma once

#include "src/pg/server.h"

extern "C" {
#include <nodes/extensible.h>
}

namespace akin::pg {

class Lookahead {
 public:
  struct Hint {
    NullableDatum query = {};
    std::optional<NullableDatum> threshold;
  };

  explicit Lookahead(ScanState* node) : node_(node) {}

  void open();
  /// The next outer row, in the node's scan slot; null at the end.
  TupleTableSlot* next();
  void restart();

  /// The number of the row that is being joined. Numbers never repeat.
  uint64 current() const { return first_ + given_ - 1; }
  bool has_read(uint64 row) const { return row - first_ < rows_.size(); }

  /// For a row that has been read. It lasts until the next call. Bad data gives NULL.
  Hint hint(uint64 row);

 private:
  void forget_rows();
  bool read_row();
  void read_batch();

  ScanState* node_;
  MemoryContext row_memory_ = nullptr;
  std::vector<MinimalTuple> rows_;
  uint64 first_ = 0;  // the number of rows_[0]
  size_t given_ = 0;  // of rows_
  size_t batch_rows_ = 0;
  bool exhausted_ = false;

  ExprContext* hint_context_ = nullptr;
  ExprState* query_ = nullptr;
  ExprState* threshold_ = nullptr;
};

inline constexpr const char* kLookaheadNodeName = "AkinBatch";

extern const CustomScanMethods kLookaheadScanMethods;

}  // namespace akin::pg
