// The quals that a search checks ahead of its distance. A pass over the table may check the first
// of them, and leave the rest until a row is fetched, so each is compiled by itself.
#pragma once

#include "src/pg/planner/quals.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace akin::pg {

class Filter {
 public:
  explicit Filter(ScanState* node) : node_(node) {}

  void compile(const QualPrefixes& prefixes);
  int size() const { return static_cast<int>(quals_.size()); }

  /// Call when the scan's parameters may have changed.
  void restart() { rejects_all_ = false; }

  /// Whether the quals up to the last policy read any of these parameters.
  bool policies_depend_on(const Bitmapset* parameters) const {
    return bms_overlap(parameters, policy_parameters_);
  }

  /// Checks the quals from `first` to before `last`.
  bool passes(TupleTableSlot* row, int first, int last);
  /// Whether a qual that does not depend on the row has failed, since the last restart.
  bool rejects_all() const { return rejects_all_; }

  /// Whether any visible row passes all the quals. It overwrites the scan slot. `in_order` checks
  /// no row that lies after the first that passes, except the one that passed last time.
  bool passes_any_row(bool in_order);

 private:
  struct Qual {
    ExprState* state;
    bool ends_scan;  ///< if it fails
  };

  ScanState* node_;
  std::vector<Qual> quals_;
  Bitmapset* policy_parameters_ = nullptr;
  bool rejects_all_ = false;
  ItemPointerData last_passed_ = {};  // by passes_any_row()
};

}  // namespace akin::pg
