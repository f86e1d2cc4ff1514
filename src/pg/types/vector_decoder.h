// The values of a vec, vector or halfvec, as float32.
#pragma once

#include "src/pg/types/catalog.h"

namespace akin::pg {

class VectorDecoder {
 public:
  explicit VectorDecoder(VectorType type) : type_(type) {}

  /// `stored` has a plain four-byte header. The result lasts until the next call, and no longer
  /// than `stored`.
  Floats decode(const varlena* stored);

 private:
  VectorType type_;
  std::vector<float> widened_;
};

}  // namespace akin::pg
