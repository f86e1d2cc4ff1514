#include "src/core/dense/coarse_writer.h"

#include "kernels/cpu/scan/quantise.h"
#include "kernels/cpu/sums.h"
#include "src/core/dense/vector_segment.h"

namespace akin {
namespace {

/// So many rows share one pass over the matrix, and stay in the first-level cache meanwhile.
constexpr size_t kBatchRows = 12;

}  // namespace

void CoarseWriter::add(Floats vector, float norm, float error) {
  const Floats origin = projection_.origin();
  const auto [xo, xx, oo] =
      kernels::cpu::float64_sums().products(vector.data(), origin.data(), origin.size());
  // A query gives this a weight that is never negative, so an upper bound serves.
  const double along = oo == 0 ? 0 : (xo - oo) / std::sqrt(oo);
  terms_.push_back(
      {.error = error,
       .norm = norm,
       .along = static_cast<float>(along + error + kernels::kRoundingSlack * std::abs(along))});
  vectors_.append_range(vector);
  if (terms_.size() == kBatchRows) flush();
}

void CoarseWriter::flush() {
  const size_t dims = projection_.coarse_dims();
  std::vector<float> forms(terms_.size() * dims);
  std::array<float, kBatchRows> errors;
  projection_.project(vectors_, projection_.origin(), forms.data(), errors.data());
  std::array<int8_t, kMaxCoarseDims / 2> bytes;
  for (size_t i = 0; kernels::RowTerms& terms : terms_) {
    const auto quantised = kernels::cpu::quantise_to_nibbles(
        &forms[i * dims], projection_.centre().data(), dims, bytes.data());
    terms.scale = quantised.scale;
    terms.code_norm = quantised.code_norm;
    terms.error = (terms.error + errors[i++] + quantised.error) * (1 + kernels::kRoundingSlack);
    store_row(blocks_, slot_++, terms, std::span(bytes).first(dims / 2));
  }
  terms_.clear();
  vectors_.clear();
}

}  // namespace akin
