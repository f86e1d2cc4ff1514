#include "src/core/dense/vector_segment.h"

#include <cstring>
#include <limits>

#include "kernels/bound.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/scan/quantise.h"
#include "kernels/cpu/sums.h"
#include "src/core/ivf/projection.h"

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

Record encode_record(Floats vector, Floats centre, std::byte* record, float error) {
  auto* codes = reinterpret_cast<int8_t*>(record + sizeof(kernels::RowTerms));
  std::fill(codes + centre.size(), codes + kernels::padded_dims(centre.size()), 0);
  kernels::RowTerms terms = quantise_row(vector.data(), centre, codes);
  terms.error += error * (1 + kernels::kRoundingSlack);
  std::memcpy(record, &terms, sizeof terms);
  return {record, static_cast<uint32_t>(centre.size())};
}

float decode_codes(const kernels::RowTerms& terms, const int8_t* codes, Floats centre,
                   float* vector) {
  kernels::cpu::add_codes(centre.data(), codes, terms.scale, centre.size(), vector);
  return terms.error + 0x1p-22F * (terms.norm + terms.code_norm + terms.error);
}

bool fits_in_a_cell(const kernels::RowTerms& terms) {
  return terms.error < INFINITY && terms.norm >= kernels::kMinCoveredNorm &&
         terms.code_norm < kMaxCoveredNorm;
}

void check_vector_head(const SegmentHead& head) {
  const SegmentHeader& header = head.header();
  const uint32_t dims = header.shape.dims;
  const auto has = [&head](SectionType type, size_t bytes, size_t within) {
    const Section section = head.section(type);
    return section.bytes == bytes && section.offset + bytes <= within;
  };
  const Section listed = head.section(kRunsSection);
  require_sound(has(kSummarySection, sizeof(VectorSummary), header.head_bytes) &&
                listed.offset + listed.bytes <= header.head_bytes);
  const uint32_t coarse_dims = summary_of(head).coarse_dims;
  require_sound(coarse_dims <= kMaxCoarseDims && coarse_dims % kernels::kNibbleGroupDims == 0);
  if (header.rows == 0) {
    return require_sound(
        listed.bytes == 0 && coarse_dims > 0 &&
        has(kProjectionSection, Projection::bytes_for(dims, coarse_dims), header.prefix_bytes));
  }

  Run last{};
  for (const Run& run : head.array<Run>(kRunsSection)) {
    require_sound(run.region > last.region && run.end_piece > last.end_piece &&
                  run.end_row > last.end_row);
    last = run;
  }
  const bool is_base = head.section(kRegionCentroidSection).bytes != 0;
  require_sound(
      (listed.bytes == 0 || last.end_row == header.rows) &&
      (!is_base ||
       (listed.bytes == sizeof(Run) && last.end_piece <= kBlockRows &&
        has(kRegionCentroidSection, Record::bytes(dims), header.head_bytes) &&
        has(kCentroidsSection, last.end_piece * Record::bytes(dims), header.prefix_bytes) &&
        head.section(kCentroidsSection).offset > head.section(kPiecesSection).offset)) &&
      has(kCentreSection, dims * sizeof(float), header.prefix_bytes) &&
      has(kPiecesSection, last.end_piece * sizeof(Piece), header.prefix_bytes) &&
      has(kCodesSection, vector_block_bytes(dims, header.rows), header.bytes) &&
      head.section(kCodesSection).offset == header.prefix_bytes &&
      has(kCoarseCodesSection,
          coarse_dims == 0 ? 0 : vector_block_bytes(coarse_dims / 2, header.rows), header.bytes));
}

void check_vector_prefix(const SegmentHead& prefix) {
  const std::span pieces = prefix.array<Piece>(kPiecesSection);
  require_sound(std::ranges::is_sorted(pieces, {}, &Piece::end_row));
  for (const Piece& piece : pieces) require_sound(piece.cell < kBlockRows);
  for (const Run& run : prefix.array<Run>(kRunsSection))
    require_sound(pieces[run.end_piece - 1].end_row == run.end_row);
}

}  // namespace akin
