#include "src/pg/index/row_staging.h"

#include "src/pg/backend_context.h"
#include "src/pg/index/segments.h"

namespace akin::pg {

RowStaging::CentreGroup& RowStaging::group_for(const PlacedSegment& segment) {
  const SegmentHeader& header = segment.header();
  MemoryContext caller = MemoryContextSwitchTo(context_);
  CentreGroup& group = groups_[{header.shape, header.centre_id}];
  MemoryContextSwitchTo(caller);
  if (group.centre.values.empty())
    group.centre = {header.centre_id, {centre_of(segment).begin(), centre_of(segment).end()}};
  return group;
}

void RowStaging::add(const PlacedSegment& segment, std::span<const uint64_t> labels) {
  CentreGroup& group = group_for(segment);
  const size_t bytes = kernels::point_bytes(segment.header().shape.dims);
  for (uint32 slot = 0; slot < labels.size(); ++slot) {
    if (!is_live(labels[slot])) continue;
    const EncodedRow row =
        copy_encoded_row(segment, slot, labels[slot], group.points.extend(bytes));
    std::memcpy(group.rows.extend(sizeof row), &row, sizeof row);
  }
}

const std::vector<Calibration>& RowStaging::arrange_all(
    size_t budget_bytes, const std::function<void(const PackedSegment&)>& write) {
  while (!groups_.empty()) {
    auto end = groups_.begin();
    inputs_.clear();
    for (; end != groups_.end() && end->first.first == groups_.begin()->first.first; ++end) {
      CentreGroup& group = end->second;
      if (group.rows.size() == 0) continue;
      const Bytes rows = group.rows.contents();
      const Bytes points = group.points.contents();
      inputs_.push_back(
          {group.centre,
           {reinterpret_cast<const EncodedRow*>(rows.data()), rows.size() / sizeof(EncodedRow)},
           points.data()});
    }
    if (!inputs_.empty()) {
      BackendContext here;
      const Calibration calibration =
          arrange(here, inputs_, budget_bytes,
                  [&write](const PackedSegment& segment) { call_server([&] { write(segment); }); });
      if (calibration.dims != 0) calibrations_.push_back(calibration);
    }
    groups_.erase(groups_.begin(), end);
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
