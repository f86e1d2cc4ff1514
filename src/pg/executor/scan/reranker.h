// Judges one row as a sequential scan would: by the query's own function, and by the quals that
// follow it.
//
// The distance is computed once. The later quals and the select list are compiled to read it from
// a parameter.
#pragma once

#include "src/pg/executor/scan/search_plan.h"
#include "src/pg/types/detoaster.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace akin::pg {

class Reranker {
 public:
  Reranker(ScanState* node, const SearchPlan& plan) : node_(node), plan_(plan) {}

  /// Discards the node's compiled quals, and recompiles its projection.
  void compile();

  /// Whether a qual or the select list reads the distance.
  bool node_needs_distance() const { return node_needs_distance_; }
  ExprState* argument(int position) const { return arguments_[position]; }

  enum class Fixed { kValues, kNull, kBadData };
  /// Evaluates the call's arguments that are fixed for this scan. Only if it is `early` does it
  /// catch bad data.
  Fixed evaluate_fixed(bool early);
  /// All the arguments, of which those that are fixed have their values. The query is detoasted.
  std::span<const NullableDatum> values() const { return {values_, argument_count_}; }
  Datum query() const { return values_[1 - plan_.column_position].value; }

  /// LIMIT plus OFFSET; nothing if there is no limit.
  std::optional<double> evaluate_limit() const;
  /// Nothing for bad data.
  std::optional<NullableDatum> evaluate_threshold() const;
  /// A value of the threshold's type.
  double threshold_as_number(Datum value) const;

  /// Whether the row and the query are vectors whose distance is an error.
  bool dimensions_differ(TupleTableSlot* row) const;
  /// Computes the row's distance, makes it current, and checks the remaining quals. A
  /// sequence's finite bound is its negated score, and spares computing that.
  bool passes_with_distance(TupleTableSlot* row, float bound);

  /// The distance that the select list will show.
  ParamExecData& distance() const {
    return node_->ps.ps_ExprContext->ecxt_param_exec_vals[plan_.distance_param];
  }

  void close() { detoaster_.close(); }

 private:
  static constexpr size_t kMaxArguments = 9;

  std::optional<NullableDatum> evaluate(ExprState* fixed, bool early) const;
  NullableDatum vector_distance();
  NullableDatum from_score(int score) const;

  ScanState* node_;
  const SearchPlan& plan_;
  bool node_needs_distance_ = false;
  ExprState* quals_after_ = nullptr;
  ExprState* arguments_[kMaxArguments] = {};
  NullableDatum values_[kMaxArguments] = {};
  size_t argument_count_ = 0;
  ExprState* call_ = nullptr;  // for sequences
  ExprState* threshold_ = nullptr;
  List* limits_ = NIL;
  FmgrInfo function_ = {};
  MemoryContext fixed_values_ = nullptr;
  Detoaster detoaster_{Detoaster::kScattered};
};

}  // namespace akin::pg
