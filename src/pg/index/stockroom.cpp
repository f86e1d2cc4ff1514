#include "src/pg/index/stockroom.h"

#include "src/pg/clustering/backend_place.h"
#include "src/pg/index/segments.h"

namespace akin::pg {

Stockroom::Shelf& Stockroom::shelf_for(const PlacedSegment& segment) {
  const SegmentHeader& header = segment.header();
  MemoryContext caller = MemoryContextSwitchTo(context_);
  Shelf& shelf = shelves_[{header.shape, header.centre_id}];
  MemoryContextSwitchTo(caller);
  if (shelf.centre.values.empty())
    shelf.centre = {header.centre_id, {centre_of(segment).begin(), centre_of(segment).end()}};
  return shelf;
}

void Stockroom::add(const PlacedSegment& segment, std::span<const uint64_t> labels) {
  Shelf& shelf = shelf_for(segment);
  const size_t bytes = kernels::point_bytes(segment.header().shape);
  for (uint32 slot = 0; slot < labels.size(); ++slot) {
    if (!is_live(labels[slot])) continue;
    const StockedRow row = stock_row(segment, slot, labels[slot], shelf.points.extend(bytes));
    std::memcpy(shelf.rows.extend(sizeof row), &row, sizeof row);
  }
}

const std::vector<Calibration>& Stockroom::arrange_all(
    size_t budget_bytes, const std::function<void(const PackedSegment&)>& write) {
  while (!shelves_.empty()) {
    auto end = shelves_.begin();
    stocks_.clear();
    for (; end != shelves_.end() && end->first.first == shelves_.begin()->first.first; ++end) {
      Shelf& shelf = end->second;
      if (shelf.rows.size() == 0) continue;
      const Bytes rows = shelf.rows.contents();
      const Bytes points = shelf.points.contents();
      stocks_.push_back(
          {shelf.centre,
           {reinterpret_cast<const StockedRow*>(rows.data()), rows.size() / sizeof(StockedRow)},
           points.data()});
    }
    if (!stocks_.empty()) {
      BackendPlace here;
      const Calibration calibration =
          arrange(here, stocks_, budget_bytes,
                  [&write](const PackedSegment& segment) { call_server([&] { write(segment); }); });
      if (calibration.dims != 0) calibrations_.push_back(calibration);
    }
    shelves_.erase(shelves_.begin(), end);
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
