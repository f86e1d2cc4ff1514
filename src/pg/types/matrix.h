// Two-dimensional arrays of numbers.
#pragma once

#include <sys/mman.h>

#include "src/pg/server.h"

extern "C" {
#include <utils/array.h>
}

namespace akin::pg {

/// Its cells are yet to be set. It has at least one.
inline ArrayType* make_matrix(size_t rows, size_t columns, Oid type, size_t cell_bytes) {
  const size_t bytes = ARR_OVERHEAD_NONULLS(2) + rows * columns * cell_bytes;
  auto* array = static_cast<ArrayType*>(palloc(bytes));
  // Faulting in small pages would take longer than computing their cells.
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes > 2 * kHugePage) {
    madvise(reinterpret_cast<void*>(TYPEALIGN(kHugePage, array)),
            (bytes / kHugePage - 1) * kHugePage, MADV_HUGEPAGE);
  }
  std::memset(array, 0, ARR_OVERHEAD_NONULLS(2));
  SET_VARSIZE(array, bytes);
  array->ndim = 2;
  array->elemtype = type;
  ARR_DIMS(array)[0] = static_cast<int>(rows);
  ARR_DIMS(array)[1] = static_cast<int>(columns);
  ARR_LBOUND(array)[0] = ARR_LBOUND(array)[1] = 1;
  return array;
}

}  // namespace akin::pg
