// When a node may read rows before they are asked for.
//
// The plain plan stops as soon as its reader has enough, and so never meets the errors, locks and
// volatile calls of later rows. Reading ahead is allowed only if it can meet none of those, or if
// it can meet only errors and every row is going to be read anyway.
#pragma once

#include "src/pg/planner/risk.h"

namespace akin::pg {

/// Lets is_read_to_end() see how many rows the executor's caller has asked for.
void install_executor_hook();

/// Whether every scan of this node is certain to be read to its end, unless the statement fails.
bool is_read_to_end(const PlanState* node);

/// Of reading the remaining rows of a node that has given its first.
Risk risk_of_reading_on(PlanState* node);

inline bool may_read_ahead(const PlanState* reader, Risk risk) {
  return risk == Risk::kHarmless || (risk < Risk::kSideEffects && is_read_to_end(reader));
}

/// Evaluates an expression whose risk is at most kBadData. Returns nothing if it refuses its input.
std::optional<NullableDatum> try_evaluate(ExprState* expression, ExprContext* context);

}  // namespace akin::pg
