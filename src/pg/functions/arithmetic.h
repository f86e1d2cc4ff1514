// Making a vec from computed values.
#pragma once

#include "src/pg/types/vec.h"

namespace akin::pg {

/// The vec of element(0) to element(dims - 1), rounded to float32. Overflow is an error.
template <class Element>
Datum generate_vec(size_t dims, Element element) {
  VecHeader* vec = make_vec(dims);
  float* __restrict values = values_of(vec).data();
  for (size_t i = 0; i < dims; ++i) values[i] = static_cast<float>(element(i));
  if (!all_finite(values_of(vec))) {
    ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("value out of range: overflow"));
  }
  return PointerGetDatum(vec);
}

}  // namespace akin::pg
