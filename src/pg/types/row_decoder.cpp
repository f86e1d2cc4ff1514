#include "src/pg/types/row_decoder.h"

#include "src/pg/types/vec.h"

extern "C" {
#include <access/detoast.h>
}

namespace akin::pg {

Row RowDecoder::read(Datum value, bool null, Detoaster* detoaster) {
  if (null) return {};
  const bool sequence = alphabet_of(type_).has_value();
  if (sequence && toast_raw_datum_size(value) - VARHDRSZ > kMaxPackedLength)
    return {kLongSequenceShape};
  const varlena* stored =
      detoaster != nullptr ? detoaster->detoast(value) : PG_DETOAST_DATUM(value);
  if (!sequence) return Row::of(decode_vector(stored));
  return {
      kSequenceShape,
      {reinterpret_cast<const std::byte*>(VARDATA(stored)), VARSIZE(stored) - size_t{VARHDRSZ}}};
}

Floats RowDecoder::decode_vector(const varlena* stored) {
  const auto* header = reinterpret_cast<const VecHeader*>(stored);
  const size_t element_bytes = type_ == ColumnType::kHalfvec ? sizeof(uint16) : sizeof(float);
  if (VARSIZE(stored) <= sizeof(VecHeader) || header->dims > kMaxDims ||
      VARSIZE(stored) != sizeof(VecHeader) + header->dims * element_bytes) {
    ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("a stored vector has the wrong length"));
  }
  if (type_ != ColumnType::kHalfvec) {
    return {reinterpret_cast<const float*>(header + 1), header->dims};
  }
  const auto* halves = reinterpret_cast<const uint16*>(header + 1);
  widened_.resize(header->dims);
  std::transform(halves, halves + header->dims, widened_.begin(), widen_half);
  return widened_;
}

}  // namespace akin::pg
