#include "src/core/ivf/ivf_builder.h"

#include <algorithm>
#include <utility>

#include "src/core/dense/segment_writer.h"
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
/// file, unless they would be so small that the padding of their last blocks weighed more.
constexpr uint64_t kFewestRegions = 8;
constexpr uint64_t kFewestRegionRows = 1024;
/// Rows with no cells are divided likewise, unless each part's centre and last page would weigh
/// more.
constexpr size_t kLeastLooseBytes = size_t{256} << 10;

class IvfBuilder {
 public:
  IvfBuilder(ExecutionContext& work, std::span<StagedRows> inputs, size_t budget_bytes,
             const EmitSegment& emit)
      : work_(work),
        inputs_(inputs),
        budget_(budget_bytes),
        emit_(emit),
        dims_(inputs.front().fitting.dims()) {
    for (const StagedRows& input : inputs) fitting_ += input.fitting.size();
  }

  void run() {
    const bool has_cells = deserves_cells(fitting_, dims_);
    for (StagedRows& input : inputs_) {
      emit_loose(std::move(input.others));
      if (!has_cells) emit_loose(std::move(input.fitting));
    }
    if (!has_cells) return;

    emit_axes();
    const CellSizes sizes = cell_sizes_for(fitting_, dims_);
    for (StagedRows& input : inputs_) {
      partition_externally(work_, std::move(input.fitting), sizes, budget_,
                           [&](const EncodedRows& rows, const Partition& cells) {
                             emit_regions(rows, cells, sizes);
                           });
    }
  }

 private:
  /// Up to `count` of the rows that fit, as the vectors that they stand for.
  std::vector<float> sample_vectors(size_t count) {
    RowBuffer buffer;
    std::vector<float> vectors;
    vectors.reserve(count * dims_);
    Shares shares(count, fitting_);
    for (const StagedRows& input : inputs_) {
      const EncodedRows sample =
          input.fitting.sample(work_, shares.next(input.fitting.size()), buffer);
      for (size_t row = 0; row < sample.rows.size(); ++row) {
        vectors.resize(vectors.size() + dims_);
        sample.decode(row, &vectors[vectors.size() - dims_]);
      }
    }
    return vectors;
  }

  void emit_axes() {
    if (axes_sample_rows(dims_) > 0)
      axes_ = fit_axes(work_, sample_vectors(axes_sample_rows(dims_)), dims_);
    if (!axes_) return;
    PackedSegment segment;
    write_axes(axes_, segment);
    emit_(segment);
  }

  /// Segments with no cells. The rows and their segment each take under half of the budget.
  void emit_loose(RowFile rows) {
    const size_t part =
        std::max(vector_block_bytes(dims_, rows.size() / kFewestRegions), kLeastLooseBytes);
    const size_t blocks =
        std::min({budget_ / 3, kMaxSegmentBytes, part}) / kernels::block_bytes(dims_);
    PackedSegment segment;
    rows.scan(work_, kBlockRows * std::clamp<size_t>(blocks, 1, kMaxSegmentRows / kBlockRows),
              [&](const EncodedRows& chunk) {
                write_loose(chunk, all_picks(chunk.rows.size()), segment);
                emit_(segment);
              });
  }

  /// Each thread writes a region, as far as a quarter of the budget holds their segments.
  void emit_regions(const EncodedRows& input, const Partition& cells, CellSizes sizes) {
    const size_t fit = budget_ / 4 / (size_t{sizes.region_rows} * kernels::point_bytes(dims_));
    std::vector<PackedSegment> segments(std::clamp<size_t>(fit, 1, work_.threads().size()));
    for (size_t first = 0; first < cells.region_ends.size(); first += segments.size()) {
      const size_t count = std::min(segments.size(), cells.region_ends.size() - first);
      std::vector<RegionId> ids(count);
      std::ranges::generate(ids, random_region_id);
      work_.in_parallel(count, 1, [&](size_t i, size_t /*last*/) {
        write_base(input, axes_, ids[i], cells.region(first + i), segments[i]);
      });
      for (const PackedSegment& segment : std::span(segments).first(count)) emit_(segment);
    }
  }

  ExecutionContext& work_;
  std::span<StagedRows> inputs_;
  size_t budget_;
  const EmitSegment& emit_;
  uint32_t dims_;
  uint64_t fitting_ = 0;
  Axes axes_;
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
  for (uint32_t row = 0; row < rows.rows.size(); ++row)
    (fits_in_a_cell(rows.rows[row].terms) ? fit : unfit).push_back(row);
  fitting.append(rows, fit);
  others.append(rows, unfit);
}

void arrange(ExecutionContext& work, std::span<StagedRows> inputs, size_t budget_bytes,
             const EmitSegment& emit) {
  IvfBuilder(work, inputs, budget_bytes, emit).run();
}

}  // namespace akin
