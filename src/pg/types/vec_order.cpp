// The btree and hash operator classes of vec. Vectors compare element by element, and a prefix
// sorts first.

#include <compare>

#include "src/pg/types/ordering.h"
#include "src/pg/types/vec.h"

extern "C" {
#include <common/hashfn.h>
}

namespace akin::pg {
namespace {

int compare(FunctionCallInfo fcinfo) {
  const VecArgument a(fcinfo, 0);
  const VecArgument b(fcinfo, 1);
  const auto order = std::lexicographical_compare_three_way(a.values().begin(), a.values().end(),
                                                            b.values().begin(), b.values().end());
  a.release();
  b.release();
  return std::is_lt(order) ? -1 : std::is_gt(order) ? 1 : 0;
}

Datum hash(FunctionCallInfo fcinfo, uint64 seed) {
  static float canonical[kMaxDims];
  const VecArgument vec(fcinfo, 0);
  // Adding zero turns -0 into 0, which it equals.
  std::ranges::transform(vec.values(), canonical, [](float value) { return value + 0.0F; });
  vec.release();
  return hash_any_extended(reinterpret_cast<unsigned char*>(canonical),
                           static_cast<int>(vec.values().size_bytes()), seed);
}

}  // namespace

AKIN_ORDERING_FUNCTIONS(vec, compare, hash)

}  // namespace akin::pg
