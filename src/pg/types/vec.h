// The stored form of a vec, which is also that of pgvector's vector.
#pragma once

#include "src/core/dense/vector.h"
#include "src/pg/boundary.h"

namespace akin::pg {

/// The values follow: float32, or float16 in pgvector's halfvec.
struct VecHeader {
  int32 varlena_header;
  uint16 dims;
  uint16 zero;
};

inline std::span<float> values_of(VecHeader* vec) {
  return {reinterpret_cast<float*>(vec + 1), vec->dims};
}

/// Allocates a vec whose values are yet to be set. Throws if `dims` is out of range.
VecHeader* make_vec(size_t dims);

/// Throws unless the vec fits a declared dimension, of which -1 is none.
void check_declared_dims(size_t dims, int32 typmod);

/// A function's vec argument, detoasted.
class VecArgument {
 public:
  VecArgument(FunctionCallInfo fcinfo, int position);
  VecArgument(const VecArgument&) = delete;
  VecArgument& operator=(const VecArgument&) = delete;

  Floats values() const { return values_; }

  /// Frees any detoasted copy. Sorts and indexes need this of their support functions.
  void release() const {
    if (copy_ != nullptr) pfree(copy_);
  }

 private:
  Floats values_;
  void* copy_ = nullptr;
  // A short value is stored unaligned; aligning it here spares an allocation.
  float aligned_[VARATT_SHORT_MAX / sizeof(float)];
};

}  // namespace akin::pg
