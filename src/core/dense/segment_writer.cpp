#include "src/core/dense/segment_writer.h"

#include <cassert>

#include "src/core/dense/coarse_writer.h"

namespace akin {
namespace {

/// What a segment has besides its rows.
struct Outline {
  const Centre& centre;
  const Axes* axes = nullptr;
  uint32_t level = 0;
  size_t runs = 0;
  size_t pieces = 0;
  bool is_base = false;
};

/// Lays out a segment that has its labels, and fills in its rows one by one.
class RowWriter {
 public:
  RowWriter(const Outline& outline, PackedSegment& segment) : dims_(outline.centre.values.size()) {
    const uint32_t rows = segment.labels.size();
    const uint16_t coarse_dims = outline.axes == nullptr ? 0 : outline.axes->coarse_dims;
    const size_t record = outline.is_base ? Record::bytes(dims_) : 0;
    segment.shape = Shape::dense(dims_);
    segment.lay_out(
        {{kSummarySection, sizeof(VectorSummary)},
         {kRunsSection, outline.runs * sizeof(Run)},
         {kRegionCentroidSection, record}},
        {{kCentreSection, dims_ * sizeof(float)},
         {kPiecesSection, outline.pieces * sizeof(Piece)},
         {kCentroidsSection, outline.pieces * record}},
        {{kCodesSection, vector_block_bytes(dims_, rows)},
         {kCoarseCodesSection, coarse_dims == 0 ? 0 : vector_block_bytes(coarse_dims / 2, rows)}});
    summary_ = segment.array<VectorSummary>(kSummarySection).data();
    *summary_ = {outline.centre.id,
                 coarse_dims == 0 ? SegmentId() : outline.axes->id,
                 coarse_dims,
                 static_cast<uint16_t>(outline.level),
                 0,
                 INFINITY,
                 0};
    std::ranges::copy(outline.centre.values, segment.array<float>(kCentreSection).begin());
    codes_ = segment.array<std::byte>(kCodesSection).data();
    if (coarse_dims > 0)
      coarse.emplace(outline.axes->projection(),
                     segment.array<std::byte>(kCoarseCodesSection).data());
  }

  void write(uint32_t slot, const kernels::RowTerms& terms, std::span<const int8_t> codes) {
    store_row(codes_, slot, terms, codes);
    if (!fits_in_a_cell(terms)) return;
    ++summary_->covered;
    summary_->least_norm = std::min(summary_->least_norm, terms.norm);
    summary_->greatest_norm = std::max(summary_->greatest_norm, terms.norm);
  }

  std::optional<CoarseWriter> coarse;  ///< if there are axes

 private:
  uint32_t dims_;
  VectorSummary* summary_ = nullptr;
  std::byte* codes_ = nullptr;
};

void take_labels(const EncodedRows& input, Picks rows, PackedSegment& segment) {
  segment.labels.clear();
  for (const uint32_t row : rows) segment.labels.push_back(input.rows[row].label);
}

/// The mean of a region's centroids, each weighted by its rows.
std::vector<float> centroid_of(const Region& region, uint32_t dims) {
  std::vector<float> mean(dims);
  for (size_t cell = 0; cell < region.ends.size(); ++cell) {
    const uint32_t rows = region.ends[cell] - (cell == 0 ? 0 : region.ends[cell - 1]);
    const float weight = static_cast<float>(rows) / static_cast<float>(region.rows.size());
    for (uint32_t dim = 0; dim < dims; ++dim)
      mean[dim] += weight * region.centroids[cell * dims + dim];
  }
  return mean;
}

}  // namespace

RegionId random_region_id() {
  const SegmentId id = random_id();
  return uint64_t{id[0]} << 32 | id[1] | 1;
}

float distance_at_most(Floats a, Floats b, float errors) {
  return static_cast<float>((l2_distance(a, b) + errors) * (1 + kernels::kRoundingSlack));
}

void write_vectors(Floats rows, const Centre& centre, PackedSegment& segment) {
  const size_t dims = centre.values.size();
  RowWriter writer({centre}, segment);
  std::vector<std::byte> buffer(Record::bytes(dims));
  for (uint32_t slot = 0; slot < segment.labels.size(); ++slot) {
    const Record row = encode_record(rows.subspan(slot * dims, dims), centre.values, buffer.data());
    writer.write(slot, row.terms(), row.codes());
  }
}

void write_loose(const EncodedRows& input, Picks rows, PackedSegment& segment) {
  take_labels(input, rows, segment);
  RowWriter writer({input.centre}, segment);
  for (uint32_t slot = 0; slot < rows.size(); ++slot)
    writer.write(slot, input.rows[rows[slot]].terms, input.codes(rows[slot]));
}

void write_base(const EncodedRows& input, const Axes& axes, RegionId id, const Region& region,
                PackedSegment& segment) {
  const uint32_t dims = input.dims();
  const uint16_t cells = region.ends.size();
  take_labels(input, region.rows, segment);
  RowWriter writer({input.centre, &axes, 0, 1, cells, true}, segment);

  const std::vector<float> middle = centroid_of(region, dims);
  encode_record(middle, input.centre.values,
                segment.array<std::byte>(kRegionCentroidSection).data());
  Run& run = segment.array<Run>(kRunsSection).front();
  run = {id, cells, static_cast<uint16_t>(region.rows.size()), 0};

  std::vector<float> vector(dims);
  for (uint16_t cell = 0, slot = 0; cell < cells; ++cell) {
    const Floats centroid = region.centroids.subspan(size_t{cell} * dims, dims);
    encode_record(centroid, input.centre.values,
                  &segment.array<std::byte>(kCentroidsSection)[cell * Record::bytes(dims)]);
    Piece& piece = segment.array<Piece>(kPiecesSection)[cell];
    for (piece = {cell, static_cast<uint16_t>(region.ends[cell]), 0}; slot < piece.end_row;
         ++slot) {
      const uint32_t row = region.rows[slot];
      writer.write(slot, input.rows[row].terms, input.codes(row));
      const float error = input.decode(row, vector.data());
      piece.radius = std::max(piece.radius, distance_at_most(vector, centroid, error));
      if (writer.coarse) writer.coarse->add(vector, input.rows[row].terms.norm, error);
    }
    run.radius = std::max(run.radius, distance_at_most(centroid, middle, piece.radius));
  }
  if (writer.coarse) writer.coarse->flush();
}

void write_delta(const EncodedRows& input, const Axes& axes, uint32_t level,
                 std::span<const AssignedRow> rows, PackedSegment& segment) {
  std::vector<Run> runs;
  std::vector<Piece> pieces;
  segment.labels.clear();
  for (const AssignedRow& row : rows) {
    segment.labels.push_back(input.rows[row.row].label);
    const bool starts_run = runs.empty() || runs.back().region != row.region;
    assert(!starts_run || runs.empty() || runs.back().region < row.region);
    if (starts_run) runs.push_back({row.region, 0, 0, 0});
    if (starts_run || pieces.back().cell != row.cell)
      pieces.push_back({static_cast<uint16_t>(row.cell), 0, 0});
    runs.back().end_piece = pieces.size();
    runs.back().end_row = pieces.back().end_row = segment.labels.size();
    runs.back().radius = std::max(runs.back().radius, row.to_region);
    pieces.back().radius = std::max(pieces.back().radius, row.to_cell);
  }

  RowWriter writer({input.centre, &axes, level, runs.size(), pieces.size()}, segment);
  std::ranges::copy(runs, segment.array<Run>(kRunsSection).begin());
  std::ranges::copy(pieces, segment.array<Piece>(kPiecesSection).begin());
  std::vector<float> vector(input.dims());
  for (uint32_t slot = 0; slot < rows.size(); ++slot) {
    const uint32_t row = rows[slot].row;
    writer.write(slot, input.rows[row].terms, input.codes(row));
    if (!writer.coarse) continue;
    const float error = input.decode(row, vector.data());
    writer.coarse->add(vector, input.rows[row].terms.norm, error);
  }
  if (writer.coarse) writer.coarse->flush();
}

void write_axes(const Axes& axes, PackedSegment& segment) {
  segment.shape = Shape::dense(axes.dims);
  segment.labels.clear();
  segment.lay_out({{kSummarySection, sizeof(VectorSummary)}},
                  {{kProjectionSection, axes.bytes.size()}}, {});
  segment.array<VectorSummary>(kSummarySection).front() = {
      .projection_id = axes.id,
      .coarse_dims = static_cast<uint16_t>(axes.coarse_dims),
      .covered = axes.sample_rows};
  std::ranges::copy(axes.bytes, segment.array<std::byte>(kProjectionSection).begin());
}

}  // namespace akin
