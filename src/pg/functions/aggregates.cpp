// sum and avg of vec, accumulated in float64.

#include "src/pg/functions/arithmetic.h"

namespace akin::pg {
namespace {

/// Laid out as a bytea, so that it passes between parallel workers as it is. The sums follow.
struct Totals {
  int32 varlena_header;
  uint32 dims;
  int64 rows;

  double* sums() { return reinterpret_cast<double*>(this + 1); }
};

/// Adds to the state in the first argument, which it makes if there is none yet.
template <class Number>
Datum accumulate(FunctionCallInfo fcinfo, std::span<const Number> values, int64 rows) {
  auto* totals = PG_ARGISNULL(0) ? nullptr : reinterpret_cast<Totals*>(PG_GETARG_POINTER(0));
  if (totals == nullptr) {
    MemoryContext context = nullptr;
    if (AggCheckCallContext(fcinfo, &context) == 0) elog(ERROR, "not called as an aggregate");
    const size_t bytes = sizeof(Totals) + values.size() * sizeof(double);
    totals = static_cast<Totals*>(MemoryContextAllocZero(context, bytes));
    SET_VARSIZE(totals, bytes);
    totals->dims = values.size();
  }
  check_same_dims(totals->dims, values.size());
  std::transform(values.begin(), values.end(), totals->sums(), totals->sums(), std::plus());
  totals->rows += rows;
  PG_RETURN_POINTER(totals);
}

Datum unchanged_state(FunctionCallInfo fcinfo) {
  fcinfo->isnull = PG_ARGISNULL(0);
  return PG_GETARG_DATUM(0);
}

Datum finish(FunctionCallInfo fcinfo, bool average) {
  auto* totals = reinterpret_cast<Totals*>(PG_GETARG_POINTER(0));
  const double divisor = average ? static_cast<double>(totals->rows) : 1;
  return generate_vec(totals->dims, [=](size_t i) { return totals->sums()[i] / divisor; });
}

}  // namespace

AKIN_FUNCTION(vec_accumulate) {
  if (PG_ARGISNULL(1)) return unchanged_state(fcinfo);
  return accumulate(fcinfo, VecArgument(fcinfo, 1).values(), 1);
}

AKIN_FUNCTION(vec_totals_combine) {
  if (PG_ARGISNULL(1)) return unchanged_state(fcinfo);
  auto* other = reinterpret_cast<Totals*>(PG_GETARG_POINTER(1));
  return accumulate<double>(fcinfo, {other->sums(), other->dims}, other->rows);
}

/// Serialises and deserialises.
AKIN_FUNCTION(vec_totals_copy) {
  PG_RETURN_BYTEA_P(PG_GETARG_BYTEA_P_COPY(0));
}

AKIN_FUNCTION(vec_sum_final) {
  return finish(fcinfo, false);
}

AKIN_FUNCTION(vec_avg_final) {
  return finish(fcinfo, true);
}

}  // namespace akin::pg
