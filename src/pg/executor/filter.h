// The quals that a search checks ahead of its distance. A pass over the table may check the first
// of them, and leave the rest until a row is fetched, so each is compiled by itself.
#pragma once

#include "src/pg/server.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace akin::pg {

class Filter {
 public:
  explicit Filter(ScanState* node) : node_(node) {}

  /// Compiles the node's first `count` quals.
  void compile(int count);
  int size() const { return static_cast<int>(quals_.size()); }

  /// Call when the scan's parameters may have changed.
  void restart() { rejects_all_ = false; }

  /// Checks the quals from `first` to before `last`.
  bool passes(TupleTableSlot* row, int first, int last);
  /// Whether a qual that does not depend on the row has failed, since the last restart.
  bool rejects_all() const { return rejects_all_; }

  /// Whether any visible row passes all the quals. It overwrites the scan slot. `in_order` checks
  /// no row that lies after the first that passes.
  bool passes_any_row(bool in_order);

 private:
  struct Qual {
    ExprState* state;
    bool same_for_all_rows;
  };

  ScanState* node_;
  std::vector<Qual> quals_;
  bool rejects_all_ = false;
  ItemPointerData last_passed_ = {};  // by passes_any_row()
};

}  // namespace akin::pg
