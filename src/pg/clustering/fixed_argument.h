// Arguments that must be the same for every row of a group, such as k or the centroids.
#pragma once

#include "src/pg/server.h"

namespace akin::pg {

/// Whether an argument of an aggregate or a window function is a constant or a parameter. A
/// parameter changes only when the node is rescanned, which starts new groups.
inline bool is_constant_in_scan(const Node* argument) {
  return IsA(argument, Const) || IsA(argument, Param);
}

class FixedArgument {
 public:
  /// The first call keeps a copy in `context`. Later ones raise an error for another value.
  void check(NullableDatum value, bool by_value, const char* name, MemoryContext context);

  /// The same for the argument at `position` of a transition function. Comparing large centroids
  /// costs more than the rest of a row's work, so it is skipped if the plan shows that they are
  /// fixed.
  void check(FunctionCallInfo fcinfo, int position, bool by_value, const char* name,
             MemoryContext context);

 private:
  bool seen_ = false;
  bool fixed_by_plan_ = false;
  NullableDatum first_ = {};
};

[[noreturn]] void refuse_varying_argument(const char* name);

}  // namespace akin::pg
