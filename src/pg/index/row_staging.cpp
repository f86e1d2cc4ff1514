#include "src/pg/index/row_staging.h"

#include "src/pg/backend_context.h"

namespace akin::pg {

StagedRows& RowStaging::group_for(const PlacedSegment& segment) {
  const SegmentId& id = summary_of(segment.head()).centre_id;
  std::vector<StagedRows>& groups = groups_[segment.header().shape.dims];
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    if (group->fitting.centre().id == id) return *group;
  }
  const Floats centre = centre_of(segment);
  return groups.emplace_back(Centre{id, {centre.begin(), centre.end()}}, make_file_);
}

void RowStaging::add(const PlacedSegment& segment, std::span<const uint64_t> labels) {
  StagedRows& group = group_for(segment);
  const size_t bytes = kernels::point_bytes(group.fitting.dims());
  const size_t piece_rows = std::min(labels.size(), group.fitting.piece_rows());
  std::vector<std::byte> points(piece_rows * bytes);
  std::vector<EncodedRow> rows;
  for (uint32 slot = 0; slot < labels.size(); rows.clear()) {
    for (; slot < labels.size() && rows.size() < piece_rows; ++slot) {
      rows.push_back(copy_encoded_row(segment, slot, labels[slot], &points[rows.size() * bytes]));
    }
    group.add({group.fitting.centre(), rows, points.data()});
  }
}

void RowStaging::arrange_all(size_t budget_bytes, Revision& revision, size_t threads) {
  for (; !groups_.empty(); groups_.erase(groups_.begin())) {
    auto& [dims, groups] = *groups_.begin();
    uint64 rows = 0;
    for (const StagedRows& group : groups) rows += group.fitting.size();
    BackendContext here(deserves_cells(rows, dims) ? threads : 1);
    arrange(here, groups, budget_bytes,
            [&revision](const PackedSegment& segment) { revision.add(segment); });
  }
}

}  // namespace akin::pg
