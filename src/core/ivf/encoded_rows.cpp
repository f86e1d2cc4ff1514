#include "src/core/ivf/encoded_rows.h"

#include <numeric>

namespace akin {

using kernels::kBlockRows;
using kernels::kStepDims;

EncodedRow copy_encoded_row(const PlacedSegment& segment, uint32_t slot, uint64_t label,
                            std::byte* point) {
  const uint32_t dims = segment.header().shape.dims;
  const std::byte* block = segment.blocks + slot / kBlockRows * kernels::block_bytes(dims);
  const kernels::RowTerms terms =
      reinterpret_cast<const kernels::BlockHeader*>(block)->get(slot % kBlockRows);
  auto* codes = reinterpret_cast<int8_t*>(point + sizeof(kernels::PointTerms));
  for (uint32_t dim = 0; dim < dims; dim += kStepDims) {
    std::memcpy(codes + dim, block + kernels::code_offset(slot % kBlockRows, dim), kStepDims);
  }
  const kernels::PointTerms own{terms.scale, 0, terms.code_norm,
                                std::accumulate(codes, codes + dims, 0)};
  std::memcpy(point, &own, sizeof own);
  return {label, terms};
}

float EncodedRows::decode(size_t row, float* vector) const {
  return decode_codes(rows[row].terms, codes(row).data(), centre.values, vector);
}

}  // namespace akin
