#include "src/core/dense/vector_segment.h"

#include <cstring>
#include <limits>

#include "kernels/bound.h"
#include "kernels/cpu/scan/quantise.h"
#include "kernels/cpu/sums.h"

namespace akin {
namespace {

using kernels::kBlockRows;
using kernels::kMaxCoveredNorm;
using kernels::kStepDims;

kernels::RowTerms quantise_row(const float* row, Floats centre, int8_t* codes) {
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

Cells cells_of(const PlacedSegment& segment) {
  const VectorLayout layout(segment.header());
  const std::byte* prefix = segment.prefix.data();
  return {{reinterpret_cast<const uint32_t*>(prefix + layout.ends), segment.header().cells},
          {reinterpret_cast<const float*>(prefix + layout.radii), segment.header().cells},
          prefix + layout.centroids};
}

Projection projection_of(const PlacedSegment& segment) {
  const SegmentHeader& header = segment.header();
  return {reinterpret_cast<const float*>(segment.prefix.data() + VectorLayout(header).projection),
          header.shape.dims, header.axes};
}

void encode_row(Floats vector, Floats centre, std::byte* blocks, size_t row,
                std::vector<int8_t>& buffer, float error) {
  buffer.resize(kernels::padded_dims(centre.size()));
  std::fill(buffer.begin() + static_cast<ptrdiff_t>(centre.size()), buffer.end(), 0);
  kernels::RowTerms terms = quantise_row(vector.data(), centre, buffer.data());
  terms.error += error * (1 + kernels::kRoundingSlack);
  store_row(blocks, row, terms, buffer);
}

VectorLayout start_vector_segment(const SegmentHeader& header, Floats centre,
                                  std::vector<std::byte>& bytes) {
  const VectorLayout layout(header);
  bytes.assign(layout.end, std::byte{0});
  std::memcpy(bytes.data(), &header, sizeof header);
  std::memcpy(bytes.data() + sizeof header, centre.data(), centre.size_bytes());
  return layout;
}

void encode_vectors(Floats rows, const Centre& centre, std::vector<std::byte>& bytes) {
  const auto dims = static_cast<uint32_t>(centre.values.size());
  const auto count = static_cast<uint32_t>(rows.size() / dims);
  const VectorLayout layout =
      start_vector_segment({Shape::dense(dims), count, centre.id}, centre.values, bytes);
  std::vector<int8_t> codes;
  for (size_t row = 0; row < count; ++row)
    encode_row(rows.subspan(row * dims, dims), centre.values, &bytes[layout.blocks], row, codes);
}

}  // namespace akin
