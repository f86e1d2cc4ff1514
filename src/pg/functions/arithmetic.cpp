// Functions that make a vec from others.

#include "src/pg/functions/arithmetic.h"

namespace akin::pg {
namespace {

template <class Operation>
Datum combine(FunctionCallInfo fcinfo, Operation operation) {
  const VecArgument a(fcinfo, 0);
  const VecArgument b(fcinfo, 1);
  check_same_dims(a.values().size(), b.values().size());
  return generate_vec(a.values().size(), [&, x = a.values(), y = b.values()](size_t i) {
    return operation(x[i], y[i]);
  });
}

Datum scale(Floats values, double factor) {
  if (!std::isfinite(factor)) {
    ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
            errmsg("a vec cannot be multiplied by NaN or infinity"));
  }
  return generate_vec(values.size(), [=](size_t i) { return values[i] * factor; });
}

}  // namespace

AKIN_FUNCTION(vec_add) {
  return combine(fcinfo, std::plus());
}

AKIN_FUNCTION(vec_subtract) {
  return combine(fcinfo, std::minus());
}

AKIN_FUNCTION(vec_multiply) {
  return combine(fcinfo, std::multiplies());
}

AKIN_FUNCTION(vec_times_scalar) {
  return scale(VecArgument(fcinfo, 0).values(), PG_GETARG_FLOAT8(1));
}

AKIN_FUNCTION(scalar_times_vec) {
  return scale(VecArgument(fcinfo, 1).values(), PG_GETARG_FLOAT8(0));
}

AKIN_FUNCTION(vec_l2_normalize) {
  const VecArgument vec(fcinfo, 0);
  const double norm = l2_norm(vec.values());
  return generate_vec(vec.values().size(), [values = vec.values(), by = norm > 0 ? norm : 1](
                                               size_t i) { return values[i] / by; });
}

AKIN_FUNCTION(vec_concat) {
  const VecArgument a(fcinfo, 0);
  const VecArgument b(fcinfo, 1);
  VecHeader* joined = make_vec(a.values().size() + b.values().size());
  std::ranges::copy(b.values(), std::ranges::copy(a.values(), values_of(joined).begin()).out);
  PG_RETURN_POINTER(joined);
}

/// Like substring, it clips the range to the vector.
AKIN_FUNCTION(vec_subvector) {
  const VecArgument vec(fcinfo, 0);
  const auto dims = static_cast<int64>(vec.values().size());
  const int64 start = int64{PG_GETARG_INT32(1)} - 1;
  const int64 first = std::clamp<int64>(start, 0, dims);
  VecHeader* part = make_vec(std::clamp<int64>(start + PG_GETARG_INT32(2), first, dims) - first);
  std::ranges::copy(vec.values().subspan(first, part->dims), values_of(part).begin());
  PG_RETURN_POINTER(part);
}

}  // namespace akin::pg
