#include "src/core/clustering/coder.h"

#include "kernels/cpu/scan/quantise.h"
#include "src/core/dense/centre.h"

namespace akin {
namespace {

using kernels::kBlockRows;
using kernels::kMaxCoveredNorm;

constexpr size_t kCentreRows = 512;

struct Encoded : kernels::cpu::Quantised {
  float norm;
};

Encoded encode_place(Floats place, Floats centre, int8_t* codes) {
  const auto quantised = kernels::cpu::quantise(place.data(), centre.data(), place.size(), codes);
  const double norm = std::sqrt(squared_gap(place, centre));
  if (norm > kMaxCoveredNorm) return {{.error = INFINITY}, kMaxCoveredNorm};
  return {quantised, static_cast<float>(norm)};
}

}  // namespace

Coder::Coder(const Points& points) {
  const size_t count = std::min(points.size(), kCentreRows);
  std::vector<float> sample;
  for (size_t i = 0; i < count; ++i) points.append_place(i * points.size() / count, sample);
  centre_ = middle_of(sample, points.dims());
}

void Coder::encode(ExecutionContext& work, const Points& points, size_t count,
                   const std::function<size_t(size_t)>& row_at,
                   std::vector<std::byte>& records) const {
  const size_t bytes = kernels::point_bytes(points.dims());
  records.resize(count * bytes);
  work.in_parallel(count, grain_for(points.dims()), [&](size_t first, size_t last) {
    std::vector<float> buffer;
    for (size_t i = first; i < last; ++i) {
      if (i + 1 < last) points.prefetch(row_at(i + 1));
      auto* terms = reinterpret_cast<kernels::PointTerms*>(&records[i * bytes]);
      const Encoded point = encode_place(points.place(row_at(i), buffer), centre_,
                                         reinterpret_cast<int8_t*>(terms + 1));
      *terms = {point.scale, point.error, point.norm, point.code_sum};
    }
  });
}

PlacedPanel Coder::upload(ExecutionContext& work, const Points& points,
                          std::span<const uint32_t> rows) const {
  const uint32_t dims = points.dims();
  std::vector<std::byte> blocks(vector_block_bytes(dims, rows.size()));
  work.in_parallel(
      rows.size(), kBlockRows * grain_for(kBlockRows * dims), [&](size_t first, size_t last) {
        std::vector<float> buffer;
        std::vector<int8_t> codes(kernels::padded_dims(dims));
        for (size_t i = first; i < last; ++i) {
          if (i + 1 < last) points.prefetch(rows[i + 1]);
          const Encoded row = encode_place(points.place(rows[i], buffer), centre_, codes.data());
          store_row(blocks.data(), i, {row.scale, row.code_norm, row.error, row.norm, 0}, codes);
        }
      });
  return {work.device().upload(blocks), static_cast<uint32_t>(rows.size())};
}

}  // namespace akin
