#include "src/pg/clustering/aggregate.h"

#include "src/pg/clustering/arguments.h"

extern "C" {
#include <executor/executor.h>
}

namespace akin::pg {

AggregateInput& AggregateInput::of(FunctionCallInfo fcinfo) {
  FmgrInfo* function = fcinfo->flinfo;
  if (function->fn_extra == nullptr) {
    if (AggCheckCallContext(fcinfo, nullptr) == 0) elog(ERROR, "not called as an aggregate");
    const ColumnType type = vector_type_of(get_fn_expr_argtype(function, 1));
    MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
    function->fn_extra = make_owned<AggregateInput>(
        type, reinterpret_cast<PlanState*>(fcinfo->context)->ps_ExprContext);
    MemoryContextSwitchTo(caller);
  }
  return *static_cast<AggregateInput*>(function->fn_extra);
}

Row AggregateInput::read(NullableDatum value) {
  // A group may never be finished, but its node is always shut down.
  if (!closes_with_node_ && !value.isnull && VARATT_IS_EXTERNAL(DatumGetPointer(value.value))) {
    const auto shut_down = [](Datum argument) {
      auto* input = reinterpret_cast<AggregateInput*>(DatumGetPointer(argument));
      input->closes_with_node_ = false;
      input->close();
    };
    RegisterExprContextCallback(node_, shut_down, PointerGetDatum(this));
    closes_with_node_ = true;
  }
  return decoder_.read(value.value, value.isnull, &detoaster_);
}

}  // namespace akin::pg
