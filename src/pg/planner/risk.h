// What a user could notice if an expression ran where the plain plan would not run it.
#pragma once

#include "src/pg/server.h"

namespace akin::pg {

/// In rising order.
enum class Risk : uint8 {
  kHarmless,     ///< it returns a value for every input, and does nothing else
  kMayFail,      ///< it may raise an error, or run a user's code
  kSideEffects,  ///< it is volatile, or takes locks
};

/// Anything that is not known to be harmless may fail. `runs_init_plan` says whether reading an
/// executor parameter would run a subquery. The caller judges the plans of any SubPlans.
Risk risk_of(Node* expression, const std::function<bool(int parameter)>& runs_init_plan);

/// The same for an expression that is being planned, its SubPlans included.
Risk risk_of(const PlannerInfo* root, Expr* expression);

}  // namespace akin::pg
