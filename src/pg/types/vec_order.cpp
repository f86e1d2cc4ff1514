// The btree and hash operator classes of vec. Vectors compare element by element, and a prefix
// sorts first.

#include <compare>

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

AKIN_FUNCTION(vec_cmp) {
  PG_RETURN_INT32(compare(fcinfo));
}

AKIN_FUNCTION(vec_lt) {
  PG_RETURN_BOOL(compare(fcinfo) < 0);
}

AKIN_FUNCTION(vec_le) {
  PG_RETURN_BOOL(compare(fcinfo) <= 0);
}

AKIN_FUNCTION(vec_eq) {
  PG_RETURN_BOOL(compare(fcinfo) == 0);
}

AKIN_FUNCTION(vec_ne) {
  PG_RETURN_BOOL(compare(fcinfo) != 0);
}

AKIN_FUNCTION(vec_ge) {
  PG_RETURN_BOOL(compare(fcinfo) >= 0);
}

AKIN_FUNCTION(vec_gt) {
  PG_RETURN_BOOL(compare(fcinfo) > 0);
}

AKIN_FUNCTION(vec_hash) {
  PG_RETURN_UINT32(static_cast<uint32>(DatumGetUInt64(hash(fcinfo, 0))));
}

AKIN_FUNCTION(vec_hash_extended) {
  return hash(fcinfo, PG_GETARG_INT64(1));
}

}  // namespace akin::pg
