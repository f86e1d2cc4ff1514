#include "src/pg/types/vector_decoder.h"

#include <bit>

#include "src/pg/types/vec.h"

namespace akin::pg {
namespace {

/// Exact for every finite float16: its bits, moved into place, need only the exponent rebased.
float widen(uint16 half) {
  const uint32 bits = (half & 0x8000U) << 16 | (half & 0x7FFFU) << 13;
  return std::bit_cast<float>(bits) * 0x1p112F;
}

}  // namespace

Floats VectorDecoder::decode(const varlena* stored) {
  const auto* header = reinterpret_cast<const VecHeader*>(stored);
  const size_t element_bytes = type_ == VectorType::kHalfvec ? sizeof(uint16) : sizeof(float);
  if (VARSIZE(stored) <= sizeof(VecHeader) || header->dims > kMaxDims ||
      VARSIZE(stored) != sizeof(VecHeader) + header->dims * element_bytes) {
    ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("a stored vector has the wrong length"));
  }
  if (type_ != VectorType::kHalfvec) {
    return {reinterpret_cast<const float*>(header + 1), header->dims};
  }
  const auto* halves = reinterpret_cast<const uint16*>(header + 1);
  widened_.resize(header->dims);
  std::transform(halves, halves + header->dims, widened_.begin(), widen);
  return widened_;
}

}  // namespace akin::pg
