// The vec type's storage, and its text and binary forms.

#include "src/pg/types/vec.h"

#include "src/core/error.h"

extern "C" {
#include <common/shortest_dec.h>
#include <libpq/pqformat.h>
#include <utils/array.h>
}

namespace akin::pg {
namespace {

/// Between the host's byte order and the network's, in either direction.
void copy_swapped(void* to, const void* from, size_t floats) {
  for (size_t i = 0; i < floats; ++i) {
    uint32 bits = 0;
    std::memcpy(&bits, static_cast<const char*>(from) + i * sizeof bits, sizeof bits);
    bits = pg_hton32(bits);
    std::memcpy(static_cast<char*>(to) + i * sizeof bits, &bits, sizeof bits);
  }
}

}  // namespace

VecHeader* make_vec(size_t dims) {
  check_dims(dims);
  const size_t bytes = sizeof(VecHeader) + dims * sizeof(float);
  auto* vec = static_cast<VecHeader*>(palloc(bytes));
  SET_VARSIZE(vec, bytes);
  vec->dims = dims;
  vec->zero = 0;
  return vec;
}

void check_declared_dims(size_t dims, int32 typmod) {
  if (typmod >= 0 && dims != static_cast<size_t>(typmod)) {
    throw Error(Error::kBadData,
                "expected " + std::to_string(typmod) + " dimensions, not " + std::to_string(dims));
  }
}

VecArgument::VecArgument(FunctionCallInfo fcinfo, int position) {
  auto* given = reinterpret_cast<varlena*>(PG_GETARG_POINTER(position));
  varlena* stored = VARATT_IS_4B_U(given) ? given : pg_detoast_datum_packed(given);
  if (stored != given) copy_ = stored;
  constexpr size_t kCountBytes = sizeof(VecHeader) - VARHDRSZ;
  const char* first = VARDATA_ANY(stored) + kCountBytes;
  const size_t dims = (VARSIZE_ANY_EXHDR(stored) - kCountBytes) / sizeof(float);
  if (VARATT_IS_SHORT(stored)) {
    std::memcpy(aligned_, first, dims * sizeof(float));
    values_ = {aligned_, dims};
  } else {
    values_ = {reinterpret_cast<const float*>(first), dims};
  }
}

AKIN_INPUT_FUNCTION(vec_in) {
  static float values[kMaxDims];
  const size_t dims = parse_vector(PG_GETARG_CSTRING(0), values);
  check_declared_dims(dims, PG_GETARG_INT32(2));
  VecHeader* vec = make_vec(dims);
  std::copy_n(values, dims, values_of(vec).begin());
  PG_RETURN_POINTER(vec);
}

AKIN_FUNCTION(vec_out) {
  const VecArgument vec(fcinfo, 0);
  auto* text = static_cast<char*>(palloc(vec.values().size() * FLOAT_SHORTEST_DECIMAL_LEN + 2));
  char* end = text;
  for (const float value : vec.values()) {
    *end++ = ',';
    end += float_to_shortest_decimal_bufn(value, end);
  }
  text[0] = '[';
  end[0] = ']';
  end[1] = '\0';
  vec.release();
  PG_RETURN_CSTRING(text);
}

AKIN_FUNCTION(vec_recv) {
  auto* message = reinterpret_cast<StringInfo>(PG_GETARG_POINTER(0));
  const size_t dims = pq_getmsgint(message, sizeof(uint16));
  if (pq_getmsgint(message, sizeof(uint16)) != 0 ||
      static_cast<size_t>(message->len - message->cursor) < dims * sizeof(float)) {
    ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
            errmsg("invalid binary data for type vec"),
            errdetail("Expected a 16-bit count, a 16-bit zero, and that many float32 values."));
  }
  VecHeader* vec = make_vec(dims);
  check_declared_dims(dims, PG_GETARG_INT32(2));
  copy_swapped(values_of(vec).data(),
               pq_getmsgbytes(message, static_cast<int>(dims * sizeof(float))), dims);
  check_finite(values_of(vec));
  PG_RETURN_POINTER(vec);
}

AKIN_FUNCTION(vec_send) {
  const VecArgument vec(fcinfo, 0);
  // The binary form is the stored one in network byte order.
  VecHeader* sent = make_vec(vec.values().size());
  copy_swapped(values_of(sent).data(), vec.values().data(), sent->dims);
  sent->dims = pg_hton16(sent->dims);
  vec.release();
  PG_RETURN_POINTER(sent);
}

AKIN_FUNCTION(vec_typmod_in) {
  int count = 0;
  const int32* modifiers = ArrayGetIntegerTypmods(PG_GETARG_ARRAYTYPE_P(0), &count);
  if (count != 1 || modifiers[0] < 1 || modifiers[0] > static_cast<int32>(kMaxDims)) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("type vec takes one number of dimensions, from 1 to %zu", kMaxDims));
  }
  PG_RETURN_INT32(modifiers[0]);
}

}  // namespace akin::pg
