// Judges one row as a sequential scan would: by the quals, and by the query's own function.
//
// The distance is computed once. The later quals and the select list are compiled to read it from
// a parameter.
#pragma once

#include "src/pg/executor/search_plan.h"
#include "src/pg/types/detoaster.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace akin::pg {

class Reranker {
 public:
  Reranker(ScanState* node, const SearchPlan& plan) : node_(node), plan_(plan) {}

  /// Takes over the node's quals, and recompiles its projection.
  void compile();

  ExprState* quals_before() const { return quals_before_; }
  ExprState* column() const { return column_; }

  /// Evaluates the query for this scan, detoasted; null if it is NULL.
  const varlena* evaluate_query();
  /// Nothing if it is NULL.
  std::optional<double> evaluate_threshold() const;

  bool passes_quals_before(TupleTableSlot* row) const;
  /// Computes the row's distance, makes it current, and checks the remaining quals.
  bool passes_with_distance(TupleTableSlot* row);

  /// The distance that the select list will show.
  ParamExecData& distance() const {
    return node_->ps.ps_ExprContext->ecxt_param_exec_vals[plan_.distance_param];
  }

  void close() { detoaster_.close(); }

 private:
  ScanState* node_;
  const SearchPlan& plan_;
  ExprState* quals_before_ = nullptr;
  ExprState* quals_after_ = nullptr;
  ExprState* column_ = nullptr;
  ExprState* query_ = nullptr;
  ExprState* threshold_ = nullptr;
  FmgrInfo function_ = {};
  varlena* query_value_ = nullptr;
  Detoaster detoaster_{Detoaster::kScattered};
};

}  // namespace akin::pg
