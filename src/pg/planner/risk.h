// What a user could notice if an expression ran where the plain plan would not run it.
#pragma once

#include "src/pg/server.h"

namespace akin::pg {

/// In rising order.
enum class Risk : uint8 {
  kHarmless,     ///< it returns a value for every input, and does nothing else
  kBadData,      ///< it only computes, but may refuse its input, which try_evaluate() can catch
  kMayFail,      ///< it may raise any error, or run a subquery or a user's code
  kSideEffects,  ///< it is volatile, or takes locks
};

/// What is not known to be safer may fail. `of_subquery` judges each SubPlan, and each executor
/// parameter, since reading one may run an InitPlan.
Risk risk_of(Node* expression, const std::function<Risk(Node*)>& of_subquery);

/// The same for an expression that is being planned.
Risk risk_of(const PlannerInfo* root, Expr* expression);

}  // namespace akin::pg
