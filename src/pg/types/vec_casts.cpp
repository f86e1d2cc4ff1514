// Casts between vec and arrays of numbers, and to a declared dimension.

#include "src/pg/types/vec.h"

extern "C" {
#include <access/detoast.h>
#include <access/tupmacs.h>
#include <catalog/pg_type.h>
#include <utils/array.h>
#include <utils/fmgrprotos.h>
}

namespace akin::pg {
namespace {

template <class Number>
void convert(const ArrayType* array, std::span<float> values) {
  const auto* numbers = reinterpret_cast<const Number*>(ARR_DATA_PTR(array));
  std::transform(numbers, numbers + values.size(), values.begin(),
                 [](Number number) { return static_cast<float>(number); });
}

void convert_doubles(const ArrayType* array, std::span<float> values) {
  convert<float8>(array, values);
  if (all_finite(values)) return;
  const auto* numbers = reinterpret_cast<const float8*>(ARR_DATA_PTR(array));
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isinf(values[i]) && std::isfinite(numbers[i])) {
      ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
              errmsg("\"%g\" is out of range for type vec", numbers[i]));
    }
  }
}

void convert_numerics(const ArrayType* array, std::span<float> values) {
  const char* number = ARR_DATA_PTR(array);
  for (float& value : values) {
    // By way of the text form, so that a numeric rounds as the same digits do in a literal.
    char* digits = DatumGetCString(DirectFunctionCall1(numeric_out, PointerGetDatum(number)));
    value = parse_element(digits);
    pfree(digits);
    number += INTALIGN(VARSIZE_ANY(number));
  }
}

}  // namespace

AKIN_FUNCTION(vec_from_array) {
  ArrayType* array = PG_GETARG_ARRAYTYPE_P(0);
  if (ARR_NDIM(array) > 1) {
    ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
            errmsg("an array must have one dimension to become a vec"));
  }
  if (array_contains_nulls(array)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("NULL not allowed in vec"));
  }
  VecHeader* vec = make_vec(ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)));
  check_declared_dims(vec->dims, PG_GETARG_INT32(1));
  switch (ARR_ELEMTYPE(array)) {
    case INT4OID:
      convert<int32>(array, values_of(vec));
      break;
    case FLOAT4OID:
      convert<float4>(array, values_of(vec));
      break;
    case FLOAT8OID:
      convert_doubles(array, values_of(vec));
      break;
    case NUMERICOID:
      convert_numerics(array, values_of(vec));
      break;
    default:
      elog(ERROR, "unexpected element type %u", ARR_ELEMTYPE(array));
  }
  check_finite(values_of(vec));
  PG_RETURN_POINTER(vec);
}

AKIN_FUNCTION(vec_to_array) {
  const VecArgument vec(fcinfo, 0);
  const size_t bytes = ARR_OVERHEAD_NONULLS(1) + vec.values().size_bytes();
  auto* array = static_cast<ArrayType*>(palloc0(bytes));
  SET_VARSIZE(array, bytes);
  array->ndim = 1;
  array->elemtype = FLOAT4OID;
  ARR_DIMS(array)[0] = static_cast<int>(vec.values().size());
  ARR_LBOUND(array)[0] = 1;
  std::memcpy(ARR_DATA_PTR(array), vec.values().data(), vec.values().size_bytes());
  PG_RETURN_ARRAYTYPE_P(array);
}

/// Needs no detoasting.
static size_t stored_dims(Datum vec) {
  return (toast_raw_datum_size(vec) - sizeof(VecHeader)) / sizeof(float);
}

AKIN_FUNCTION(vec_with_dims) {
  check_declared_dims(stored_dims(PG_GETARG_DATUM(0)), PG_GETARG_INT32(1));
  PG_RETURN_DATUM(PG_GETARG_DATUM(0));
}

AKIN_FUNCTION(vec_dims) {
  PG_RETURN_INT32(stored_dims(PG_GETARG_DATUM(0)));
}

}  // namespace akin::pg
