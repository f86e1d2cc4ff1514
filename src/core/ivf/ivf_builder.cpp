#include "src/core/ivf/ivf_builder.h"

#include <algorithm>
#include <optional>
#include <random>
#include <ranges>
#include <utility>

#include "src/core/ivf/calibrator.h"
#include "src/core/ivf/cell_ranker.h"
#include "src/core/ivf/coarse_kmeans.h"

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
constexpr double kHeldOutRows = 640;
/// The rows that the axes are fitted to, and their values at most.
constexpr double kAxisRows = 3000;
constexpr double kAxisValues = 3e6;
/// Each segment repeats the axes, which in a smaller region would weigh over a third of its codes.
constexpr uint64_t kFewestRowsForAxes = sizeof(float) * 3 * (kMaxAxes + 1);

class IvfBuilder {
 public:
  IvfBuilder(ExecutionContext& work, uint32_t dims, size_t budget_bytes,
             const std::function<void(const PackedSegment&)>& emit)
      : work_(work),
        emit_(emit),
        segment_rows_(kBlockRows * std::clamp<size_t>(std::min(budget_bytes / 2, kMaxSegmentBytes) /
                                                          kernels::block_bytes(dims),
                                                      1, kMaxSegmentRows / kBlockRows)),
        model_{.shape = Shape::dense(dims),
               .rows = 0,
               .centre_id = {},
               .model_id = random_id(),
               .least_norm = INFINITY},
        vector_(dims) {}

  Calibration run(std::span<const EncodedRows> inputs) {
    double in_cells = 0;
    for (const EncodedRows& input : inputs) {
      in_cells += static_cast<double>(
          std::ranges::count_if(input.rows, fits_in_a_cell, &EncodedRow::terms));
    }
    const bool has_cells = deserves_cells(static_cast<uint64_t>(in_cells), model_.shape.dims);
    std::vector<std::vector<uint32_t>> members;
    for (const EncodedRows& input : inputs) members.push_back(write_loose_rows(input, has_cells));
    if (!has_cells) return {};

    const auto quota = [&](double all, size_t i) {
      return static_cast<size_t>(all * static_cast<double>(members[i].size()) / in_cells);
    };
    const double sampled = std::min(kAxisRows, kAxisValues / model_.shape.dims);
    std::vector<float> sample;
    sample.reserve(static_cast<size_t>(sampled) * model_.shape.dims);
    std::vector<Calibrator::HeldOut> held_out;
    for (size_t i = 0; i < inputs.size(); ++i) {
      std::ranges::shuffle(members[i], std::minstd_rand());
      for (const uint32_t row : std::span(members[i]).first(quota(sampled, i))) {
        inputs[i].decode(row, vector_.data());
        sample.insert(sample.end(), vector_.begin(), vector_.end());
      }
      size_t wanted = quota(kHeldOutRows, i);
      for (const uint32_t row : members[i] | std::views::reverse) {
        if (!is_held_out(inputs[i].rows[row].label)) continue;
        if (wanted-- == 0) break;
        inputs[i].decode(row, vector_.data());
        held_out.push_back({inputs[i].rows[row].label, vector_});
      }
    }
    const CellSizes sizes = cell_sizes_for(static_cast<uint64_t>(in_cells), model_.shape.dims);
    if (!sample.empty() && sizes.region_rows >= kFewestRowsForAxes)
      projection_ = fit_projection(std::exchange(sample, {}), model_.shape.dims);
    if (!held_out.empty())
      calibrator_.emplace(work_, held_out,
                          norms_are_alike(model_.least_norm, model_.greatest_norm));

    for (size_t i = 0; i < inputs.size(); ++i) {
      if (members[i].empty()) continue;
      write_cells(inputs[i], partition(work_, inputs[i], std::move(members[i]), sizes));
    }
    return calibrator_ ? calibrator_->finish() : Calibration();
  }

 private:
  /// Writes the rows that get no cell, and returns the others.
  std::vector<uint32_t> write_loose_rows(const EncodedRows& input, bool has_cells) {
    std::vector<uint32_t> members;
    std::vector<uint32_t> loose;
    for (uint32_t row = 0; row < input.rows.size(); ++row) {
      const kernels::RowTerms& terms = input.rows[row].terms;
      const bool in_cell = has_cells && fits_in_a_cell(terms);
      (in_cell ? members : loose).push_back(row);
      if (!in_cell) continue;
      model_.least_norm = std::min(model_.least_norm, terms.norm);
      model_.greatest_norm = std::max(model_.greatest_norm, terms.norm);
    }
    for (size_t first = 0; first < loose.size(); first += segment_rows_) {
      start_segment(
          input, std::span(loose).subspan(first, std::min(segment_rows_, loose.size() - first)), 0);
      emit_(segment_);
    }
    return members;
  }

  VectorLayout start_segment(const EncodedRows& input, std::span<const uint32_t> rows,
                             size_t cells) {
    work_.pause();
    SegmentHeader header = model_;
    header.rows = rows.size();
    header.centre_id = input.centre.id;
    header.cells = cells;
    header.axes = cells == 0 ? 0 : projection_.axes;
    const VectorLayout layout = start_vector_segment(header, input.centre.values, segment_.bytes);
    segment_.shape = header.shape;
    segment_.labels.clear();
    for (const uint32_t row : rows) {
      store_row(&segment_.bytes[layout.blocks], segment_.labels.size(), input.rows[row].terms,
                input.codes(row));
      segment_.labels.push_back(input.rows[row].label);
    }
    return layout;
  }

  void write_cells(const EncodedRows& input, const Partition& cells) {
    for (size_t region = 0; region < cells.region_ends.size(); ++region)
      write_region(input, cells.region(region));
  }

  void write_region(const EncodedRows& input, const Region& region) {
    const VectorLayout layout = start_segment(input, region.rows, region.ends.size());
    std::ranges::copy(std::as_bytes(std::span(projection_.values)),
                      segment_.bytes.begin() + static_cast<ptrdiff_t>(layout.projection));

    auto* ends = reinterpret_cast<uint32_t*>(&segment_.bytes[layout.ends]);
    auto* radii = reinterpret_cast<float*>(&segment_.bytes[layout.radii]);
    for (size_t cell = 0, slot = 0; cell < region.ends.size(); ++cell) {
      work_.pause();
      const Floats centroid = region.centroids.subspan(cell * input.dims(), input.dims());
      encode_row(centroid, input.centre.values, &segment_.bytes[layout.centroids], cell, codes_);
      for (ends[cell] = region.ends[cell]; slot < ends[cell]; ++slot) {
        const float error = input.decode(region.rows[slot], vector_.data());
        radii[cell] =
            std::max(radii[cell], static_cast<float>((l2_distance(vector_, centroid) + error) *
                                                     (1 + kernels::kRoundingSlack)));
        if (projection_.axes > 0)
          write_coarse_row(&segment_.bytes[layout.coarse_blocks], slot, error);
      }
    }
    if (calibrator_) calibrator_->add(segment_);
    emit_(segment_);
  }

  /// Of the vector that was decoded last.
  void write_coarse_row(std::byte* blocks, size_t slot, float error) {
    const Projection projection(projection_.values.data(), model_.shape.dims, projection_.axes);
    float form[kMaxAxes + 1];
    error += projection.project(vector_, form, buffer_);
    encode_row({form, projection.coarse_dims()}, projection.centre(), blocks, slot, codes_, error);
  }

  ExecutionContext& work_;
  const std::function<void(const PackedSegment&)>& emit_;
  size_t segment_rows_;
  SegmentHeader model_;  // what all the segments' headers share
  FittedProjection projection_;
  std::optional<Calibrator> calibrator_;
  PackedSegment segment_;
  std::vector<float> vector_;
  std::vector<float> buffer_;
  std::vector<int8_t> codes_;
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

Calibration arrange(ExecutionContext& work, std::span<const EncodedRows> inputs,
                    size_t budget_bytes, const std::function<void(const PackedSegment&)>& emit) {
  return IvfBuilder(work, inputs.front().dims(), budget_bytes, emit).run(inputs);
}

}  // namespace akin
