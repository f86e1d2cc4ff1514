// A value of any type that the index takes, as a Row.
#pragma once

#include "src/core/segment/segment.h"
#include "src/pg/types/catalog.h"
#include "src/pg/types/detoaster.h"

namespace akin::pg {

class RowDecoder {
 public:
  explicit RowDecoder(ColumnType type) : type_(type) {}

  /// The result lasts until the next call, and no longer than the detoasted value. With no
  /// detoaster, the server detoasts. A sequence too long to pack is not read at all.
  Row read(Datum value, bool null, Detoaster* detoaster);

 private:
  Floats decode_vector(const varlena* stored);

  ColumnType type_;
  std::vector<float> widened_;
};

}  // namespace akin::pg
