#include "src/core/ivf/ivf_builder.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "src/core/ivf/calibrator.h"
#include "src/core/ivf/cell_ranker.h"
#include "src/core/ivf/external_partition.h"
#include "src/core/ivf/hierarchical_kmeans.h"

namespace akin {
namespace {

using kernels::kBlockRows;

constexpr uint64_t kFewestRows = 4096;
constexpr uint64_t kFewestBytes = uint64_t{256} << 10;
constexpr size_t kMaxSegmentBytes = size_t{16} << 20;
/// There are so many cells for each of the root of the rows, which balances ranking and scanning.
constexpr double kCellsPerRoot = 2;
/// Past this, the hierarchy of regions ranks more cells for less than larger ones cost to scan.
constexpr double kMostCellRows = 400;
/// These bound the time and the WAL of rewriting one region.
constexpr uint64_t kMostRegionRows = 16384;
constexpr uint64_t kMostRegionBytes = uint64_t{8} << 20;
/// A small index has at least so many regions, so that a second copy of one adds little to its
/// file, unless they would be so small that their headers and last pages weighed more.
constexpr uint64_t kFewestRegions = 8;
constexpr uint64_t kFewestRegionRows = 512;
constexpr size_t kHeldOutRows = 640;
/// The rows that the axes are fitted to, and their values at most.
constexpr size_t kAxisRows = 3000;
constexpr size_t kAxisValues = 3'000'000;
/// Each segment repeats the axes, which in a smaller region would weigh over a third of its codes.
constexpr uint64_t kFewestRowsForAxes = sizeof(float) * 3 * (kMaxAxes + 1);

class IvfBuilder {
 public:
  IvfBuilder(ExecutionContext& work, std::span<StagedRows> inputs, size_t budget_bytes,
             const std::function<void(const PackedSegment&)>& emit)
      : work_(work),
        inputs_(inputs),
        budget_(budget_bytes),
        emit_(emit),
        dims_(inputs.front().fitting.dims()),
        model_{.shape = Shape::dense(dims_),
               .rows = 0,
               .centre_id = {},
               .model_id = random_id(),
               .least_norm = INFINITY} {
    for (const StagedRows& input : inputs) {
      fitting_ += input.fitting.size();
      model_.least_norm = std::min(model_.least_norm, input.least_norm);
      model_.greatest_norm = std::max(model_.greatest_norm, input.greatest_norm);
    }
  }

  Calibration run() {
    const bool has_cells = deserves_cells(fitting_, dims_);
    for (StagedRows& input : inputs_) {
      emit_loose(std::move(input.others));
      if (!has_cells) emit_loose(std::move(input.fitting));
    }
    if (!has_cells) return {};

    const CellSizes sizes = cell_sizes_for(fitting_, dims_);
    if (sizes.region_rows >= kFewestRowsForAxes) fit_axes();
    start_calibrator();
    for (StagedRows& input : inputs_) {
      partition_externally(work_, std::move(input.fitting), sizes, budget_,
                           [&](const EncodedRows& rows, const Partition& cells) {
                             emit_regions(rows, cells, sizes);
                           });
    }
    return calibrator_ ? calibrator_->finish() : Calibration();
  }

 private:
  /// Visits up to `count` of the rows that fit, with their labels and the vectors that they stand
  /// for.
  void visit_sample(size_t count, const std::function<void(uint64_t, Floats)>& visit) {
    RowBuffer buffer;
    std::vector<float> vector(dims_);
    Shares shares(count, fitting_);
    for (const StagedRows& input : inputs_) {
      const EncodedRows sample =
          input.fitting.sample(work_, shares.next(input.fitting.size()), buffer);
      for (size_t row = 0; row < sample.rows.size(); ++row) {
        sample.decode(row, vector.data());
        visit(sample.rows[row].label, vector);
      }
    }
  }

  void fit_axes() {
    const size_t count = std::min(kAxisRows, kAxisValues / dims_);
    std::vector<float> sample;
    sample.reserve(count * dims_);
    visit_sample(count, [&sample](uint64_t /*label*/, Floats vector) {
      sample.insert(sample.end(), vector.begin(), vector.end());
    });
    projection_ = fit_projection(sample, dims_);
  }

  void start_calibrator() {
    std::vector<Calibrator::HeldOut> held_out;
    visit_sample(kHeldOutRows * kHeldOutPeriod, [&held_out](uint64_t label, Floats vector) {
      if (is_held_out(label)) held_out.push_back({label, {vector.begin(), vector.end()}});
    });
    if (!held_out.empty())
      calibrator_.emplace(work_, held_out,
                          norms_are_alike(model_.least_norm, model_.greatest_norm));
  }

  /// Segments with no cells. The rows and their segment each take under half of the budget.
  void emit_loose(RowFile rows) {
    const size_t blocks = std::min(budget_ / 3, kMaxSegmentBytes) / kernels::block_bytes(dims_);
    PackedSegment segment;
    rows.scan(work_, kBlockRows * std::clamp<size_t>(blocks, 1, kMaxSegmentRows / kBlockRows),
              [&](const EncodedRows& chunk) {
                start_segment(chunk, all_picks(chunk.rows.size()), 0, segment);
                emit_(segment);
              });
  }

  /// Each thread writes a region, as far as a quarter of the budget holds their segments.
  void emit_regions(const EncodedRows& input, const Partition& cells, CellSizes sizes) {
    const size_t fit = budget_ / 4 / (size_t{sizes.region_rows} * kernels::point_bytes(dims_));
    std::vector<PackedSegment> segments(std::clamp<size_t>(fit, 1, work_.threads().size()));
    for (size_t first = 0; first < cells.region_ends.size(); first += segments.size()) {
      const size_t count = std::min(segments.size(), cells.region_ends.size() - first);
      work_.in_parallel(count, 1, [&](size_t i, size_t /*last*/) {
        write_region(input, cells.region(first + i), segments[i]);
      });
      for (const PackedSegment& segment : std::span(segments).first(count)) {
        if (calibrator_) calibrator_->add(segment);
        emit_(segment);
      }
    }
  }

  VectorLayout start_segment(const EncodedRows& input, Picks rows, size_t cells,
                             PackedSegment& segment) const {
    SegmentHeader header = model_;
    header.rows = rows.size();
    header.centre_id = input.centre.id;
    header.cells = cells;
    header.axes = cells == 0 ? 0 : projection_.axes;
    const VectorLayout layout = start_vector_segment(header, input.centre.values, segment.bytes);
    segment.shape = header.shape;
    segment.labels.clear();
    for (const uint32_t row : rows) {
      store_row(&segment.bytes[layout.blocks], segment.labels.size(), input.rows[row].terms,
                input.codes(row));
      segment.labels.push_back(input.rows[row].label);
    }
    return layout;
  }

  void write_region(const EncodedRows& input, const Region& region, PackedSegment& segment) const {
    const VectorLayout layout = start_segment(input, region.rows, region.ends.size(), segment);
    std::ranges::copy(std::as_bytes(std::span(projection_.values)),
                      segment.bytes.begin() + static_cast<ptrdiff_t>(layout.projection));
    const Projection projection(projection_.values.data(), dims_, projection_.axes);
    std::vector<float> vector(dims_);
    std::vector<float> buffer;
    std::vector<int8_t> codes;

    auto* ends = reinterpret_cast<uint32_t*>(&segment.bytes[layout.ends]);
    auto* radii = reinterpret_cast<float*>(&segment.bytes[layout.radii]);
    for (size_t cell = 0, slot = 0; cell < region.ends.size(); ++cell) {
      const Floats centroid = region.centroids.subspan(cell * dims_, dims_);
      encode_row(centroid, input.centre.values, &segment.bytes[layout.centroids], cell, codes);
      for (ends[cell] = region.ends[cell]; slot < ends[cell]; ++slot) {
        float error = input.decode(region.rows[slot], vector.data());
        radii[cell] =
            std::max(radii[cell], static_cast<float>((l2_distance(vector, centroid) + error) *
                                                     (1 + kernels::kRoundingSlack)));
        if (projection_.axes == 0) continue;
        float form[kMaxAxes + 1];
        error += projection.project(vector, form, buffer);
        encode_row({form, projection.coarse_dims()}, projection.centre(),
                   &segment.bytes[layout.coarse_blocks], slot, codes, error);
      }
    }
  }

  ExecutionContext& work_;
  std::span<StagedRows> inputs_;
  size_t budget_;
  const std::function<void(const PackedSegment&)>& emit_;
  uint32_t dims_;
  uint64_t fitting_ = 0;
  SegmentHeader model_;  // what all the segments' headers share
  FittedProjection projection_;
  std::optional<Calibrator> calibrator_;
};

}  // namespace

bool deserves_cells(uint64_t rows, uint32_t dims) {
  return rows >= kFewestRows && rows * (dims + sizeof(kernels::RowTerms)) >= kFewestBytes;
}

CellSizes cell_sizes_for(uint64_t rows, uint32_t dims) {
  const uint64_t region_rows =
      std::min({std::max(rows / kFewestRegions, kFewestRegionRows), kMostRegionRows,
                kMostRegionBytes / kernels::padded_dims(dims)});
  // With thousands of dimensions a region has few rows, and must still hold several cells.
  const double cell_rows = std::min({std::sqrt(static_cast<double>(rows)) / kCellsPerRoot,
                                     kMostCellRows, static_cast<double>(region_rows) / 4});
  return {static_cast<uint32_t>(std::max(cell_rows, 1.0)), static_cast<uint32_t>(region_rows)};
}

void StagedRows::add(const EncodedRows& rows) {
  std::vector<uint32_t> fit;
  std::vector<uint32_t> unfit;
  for (uint32_t row = 0; row < rows.rows.size(); ++row) {
    const kernels::RowTerms& terms = rows.rows[row].terms;
    if (!fits_in_a_cell(terms)) {
      unfit.push_back(row);
      continue;
    }
    fit.push_back(row);
    least_norm = std::min(least_norm, terms.norm);
    greatest_norm = std::max(greatest_norm, terms.norm);
  }
  fitting.append(rows, fit);
  others.append(rows, unfit);
}

Calibration arrange(ExecutionContext& work, std::span<StagedRows> inputs, size_t budget_bytes,
                    const std::function<void(const PackedSegment&)>& emit) {
  return IvfBuilder(work, inputs, budget_bytes, emit).run();
}

}  // namespace akin
