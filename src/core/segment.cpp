#include "src/core/segment.h"

#include <sys/random.h>

#include <cstring>
#include <limits>
#include <system_error>

#include "kernels/bound.h"
#include "kernels/cpu/quantise.h"
#include "kernels/cpu/sums.h"
#include "src/core/error.h"

namespace akin {
namespace {

using kernels::kBlockRows;
using kernels::kMaxCoveredNorm;
using kernels::kStepDims;

Floats centre_in(std::span<const std::byte> bytes, uint32_t dims) {
  return {reinterpret_cast<const float*>(bytes.data() + sizeof(SegmentHeader)), dims};
}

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

SegmentId random_id() {
  SegmentId id;
  if (getrandom(id.data(), sizeof id, 0) != sizeof id) {
    throw std::system_error(errno, std::generic_category(), "could not generate a random id");
  }
  return id;
}

size_t segment_prefix_bytes(uint32_t dims) {
  constexpr size_t kAlignment = 64;
  return (sizeof(SegmentHeader) + dims * sizeof(float) + kAlignment - 1) / kAlignment * kAlignment;
}

size_t segment_bytes(uint32_t dims, uint32_t rows) {
  return segment_prefix_bytes(dims) + kernels::blocks_for(rows) * kernels::block_bytes(dims);
}

SegmentView::SegmentView(std::span<const std::byte> bytes) {
  if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  if (header.dims == 0 || header.dims > kMaxDims || header.rows == 0 ||
      header.rows > kMaxSegmentRows || bytes.size() != segment_bytes(header.dims, header.rows)) {
    throw Error(Error::kCorrupt, "a segment of an akin index has an invalid header");
  }
  centre = centre_in(bytes, header.dims);
  blocks = bytes.subspan(segment_prefix_bytes(header.dims));
}

Centre read_centre(std::span<const std::byte> prefix, uint32_t dims) {
  SegmentHeader header = {};
  std::memcpy(&header, prefix.data(), sizeof header);
  const Floats values = centre_in(prefix, dims);
  return {header.centre_id, {values.begin(), values.end()}};
}

void encode_segment(Floats rows, const Centre& centre, std::vector<std::byte>& bytes) {
  const auto dims = static_cast<uint32_t>(centre.values.size());
  const SegmentHeader header{dims, static_cast<uint32_t>(rows.size() / dims), centre.id};
  bytes.assign(segment_bytes(dims, header.rows), std::byte{0});
  std::memcpy(bytes.data(), &header, sizeof header);
  std::memcpy(bytes.data() + sizeof header, centre.values.data(), dims * sizeof(float));

  std::vector<int8_t> codes(kernels::padded_dims(dims));
  for (uint32_t row = 0; row < header.rows; ++row) {
    std::byte* block =
        &bytes[segment_prefix_bytes(dims) + row / kBlockRows * kernels::block_bytes(dims)];
    const uint32_t lane = row % kBlockRows;
    reinterpret_cast<kernels::BlockHeader*>(block)->set(
        lane, encode_row(&rows[size_t{row} * dims], centre.values, codes.data()));
    for (uint32_t dim = 0; dim < dims; dim += kStepDims) {
      std::memcpy(block + kernels::code_offset(lane, dim), &codes[dim], kStepDims);
    }
  }
}

}  // namespace akin
