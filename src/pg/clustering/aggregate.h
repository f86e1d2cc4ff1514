// What the clustering aggregates share.
#pragma once

#include "src/pg/boundary.h"
#include "src/pg/types/row_decoder.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace akin::pg {

/// Reads the vectors that an aggregate is given. It belongs to the call, not to a group.
class AggregateInput {
 public:
  AggregateInput(ColumnType type, ExprContext* node) : decoder_(type), node_(node) {}

  /// For the function's second argument.
  static AggregateInput& of(FunctionCallInfo fcinfo);

  Row read(NullableDatum value);
  /// Lets go of pages, which must not stay pinned while a cursor idles.
  void close() { detoaster_.close(); }

 private:
  RowDecoder decoder_;
  Detoaster detoaster_{Detoaster::kTableOrder};
  ExprContext* node_;
  bool closes_with_node_ = false;
};

/// Makes an aggregate's state in its own memory context.
template <class State>
State* make_state(FunctionCallInfo fcinfo) {
  MemoryContext context = nullptr;
  if (AggCheckCallContext(fcinfo, &context) == 0) elog(ERROR, "not called as an aggregate");
  MemoryContext caller = MemoryContextSwitchTo(context);
  auto* state = make_owned<State>();
  MemoryContextSwitchTo(caller);
  return state;
}

/// Null before the first row.
template <class State>
State* state_of(FunctionCallInfo fcinfo, int position = 0) {
  return PG_ARGISNULL(position) ? nullptr : reinterpret_cast<State*>(PG_GETARG_POINTER(position));
}

}  // namespace akin::pg
