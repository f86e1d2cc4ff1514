#include "src/core/vector_segment.h"

#include <cstring>
#include <limits>

#include "kernels/bound.h"
#include "kernels/cpu/quantise.h"
#include "kernels/cpu/sums.h"

namespace akin {
namespace {

using kernels::kBlockRows;
using kernels::kMaxCoveredNorm;
using kernels::kStepDims;

kernels::RowTerms encode_row(const float* row, Floats centre, int8_t* codes) {
  const auto quantised = kernels::cpu::quantise(row, centre.data(), centre.size(), codes);
  const auto [xc, xx, cc] =
      kernels::cpu::float64_sums().products(row, centre.data(), centre.size());
  const double norm = std::sqrt(xx);
  if (norm > kMaxCoveredNorm) return {.error = INFINITY, .norm = kMaxCoveredNorm};
  return {
      .scale = quantised.scale,
      .code_norm = quantised.code_norm,
      .error = quantised.error,
      .norm = norm == 0 ? 0 : std::max(static_cast<float>(norm), std::numeric_limits<float>::min()),
      .along = cc == 0 ? 0 : static_cast<float>((xc - cc) / std::sqrt(cc))};
}

}  // namespace

void store_row(std::byte* blocks, size_t row, const kernels::RowTerms& terms,
               std::span<const int8_t> codes) {
  std::byte* block = blocks + row / kBlockRows * kernels::block_bytes(codes.size());
  reinterpret_cast<kernels::BlockHeader*>(block)->set(row % kBlockRows, terms);
  for (uint32_t dim = 0; dim < codes.size(); dim += kStepDims) {
    std::memcpy(block + kernels::code_offset(row % kBlockRows, dim), &codes[dim], kStepDims);
  }
}

void encode_vectors(Floats rows, const Centre& centre, std::vector<std::byte>& bytes) {
  const auto dims = static_cast<uint32_t>(centre.values.size());
  const SegmentHeader header{dims, static_cast<uint32_t>(rows.size() / dims), centre.id};
  bytes.assign(vector_prefix_bytes(dims) + vector_block_bytes(dims, header.rows), std::byte{0});
  std::memcpy(bytes.data(), &header, sizeof header);
  std::memcpy(bytes.data() + sizeof header, centre.values.data(), dims * sizeof(float));

  std::vector<int8_t> codes(kernels::padded_dims(dims));
  for (uint32_t row = 0; row < header.rows; ++row) {
    const kernels::RowTerms terms =
        encode_row(&rows[size_t{row} * dims], centre.values, codes.data());
    store_row(&bytes[vector_prefix_bytes(dims)], row, terms, codes);
  }
}

}  // namespace akin
