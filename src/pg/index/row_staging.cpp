#include "src/pg/index/row_staging.h"

#include "src/pg/backend_context.h"
#include "src/pg/index/segments.h"

namespace akin::pg {

StagedRows& RowStaging::group_for(const PlacedSegment& segment) {
  const SegmentHeader& header = segment.header();
  std::vector<StagedRows>& groups = groups_[header.shape.dims];
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    if (group->fitting.centre().id == header.centre_id) return *group;
  }
  const Floats centre = centre_of(segment);
  return groups.emplace_back(Centre{header.centre_id, {centre.begin(), centre.end()}}, make_file_);
}

void RowStaging::add(const PlacedSegment& segment, std::span<const uint64_t> labels) {
  StagedRows& group = group_for(segment);
  const size_t bytes = kernels::point_bytes(group.fitting.dims());
  const size_t piece_rows = std::min(labels.size(), group.fitting.piece_rows());
  std::vector<std::byte> points(piece_rows * bytes);
  std::vector<EncodedRow> rows;
  for (uint32 slot = 0; slot < labels.size(); rows.clear()) {
    for (; slot < labels.size() && rows.size() < piece_rows; ++slot) {
      if (is_live(labels[slot]))
        rows.push_back(copy_encoded_row(segment, slot, labels[slot], &points[rows.size() * bytes]));
    }
    group.add({group.fitting.centre(), rows, points.data()});
  }
}

const std::vector<Calibration>& RowStaging::arrange_all(
    size_t budget_bytes, const std::function<void(const PackedSegment&)>& write, size_t threads) {
  for (; !groups_.empty(); groups_.erase(groups_.begin())) {
    auto& [dims, groups] = *groups_.begin();
    uint64 rows = 0;
    for (const StagedRows& group : groups) rows += group.fitting.size();
    BackendContext here(deserves_cells(rows, dims) ? threads : 1);
    const Calibration calibration =
        arrange(here, groups, budget_bytes,
                [&write](const PackedSegment& segment) { call_server([&] { write(segment); }); });
    if (calibration.dims != 0) calibrations_.push_back(calibration);
  }
  return calibrations_;
}

void store_calibration(Meta& meta, const Calibration& calibration) {
  Calibration* place = std::ranges::find(meta.calibrations, calibration.dims, &Calibration::dims);
  if (place == std::end(meta.calibrations)) {
    place = std::ranges::min_element(meta.calibrations, {}, &Calibration::rows);
    if (place->rows >= calibration.rows) return;
  }
  *place = calibration;
}

}  // namespace akin::pg
