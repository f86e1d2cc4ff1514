// The support functions of a type's btree and hash operator classes.
#pragma once

#include "src/pg/boundary.h"

/// From `int compare(fcinfo)`, and `Datum hash(fcinfo, seed)`, which gives 64 bits.
#define AKIN_ORDERING_FUNCTIONS(type, compare, hash)           \
  AKIN_FUNCTION(type##_cmp) {                                  \
    PG_RETURN_INT32(compare(fcinfo));                          \
  }                                                            \
  AKIN_FUNCTION(type##_lt) {                                   \
    PG_RETURN_BOOL(compare(fcinfo) < 0);                       \
  }                                                            \
  AKIN_FUNCTION(type##_le) {                                   \
    PG_RETURN_BOOL(compare(fcinfo) <= 0);                      \
  }                                                            \
  AKIN_FUNCTION(type##_eq) {                                   \
    PG_RETURN_BOOL(compare(fcinfo) == 0);                      \
  }                                                            \
  AKIN_FUNCTION(type##_ne) {                                   \
    PG_RETURN_BOOL(compare(fcinfo) != 0);                      \
  }                                                            \
  AKIN_FUNCTION(type##_ge) {                                   \
    PG_RETURN_BOOL(compare(fcinfo) >= 0);                      \
  }                                                            \
  AKIN_FUNCTION(type##_gt) {                                   \
    PG_RETURN_BOOL(compare(fcinfo) > 0);                       \
  }                                                            \
  AKIN_FUNCTION(type##_hash) {                                 \
    PG_RETURN_UINT32(uint32(DatumGetUInt64(hash(fcinfo, 0)))); \
  }                                                            \
  AKIN_FUNCTION(type##_hash_extended) {                        \
    return hash(fcinfo, PG_GETARG_INT64(1));                   \
  }
