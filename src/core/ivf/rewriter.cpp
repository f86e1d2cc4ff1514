#include "src/core/ivf/rewriter.h"

#include "src/core/ivf/cell_ranker.h"
#include "src/core/ivf/ivf_builder.h"
#include "src/core/ivf/merge_policy.h"

namespace akin {
namespace {

using kernels::kBlockRows;

/// A region that is trained anew keeps these bits of its id, and so its place among the shards.
constexpr RegionId kInheritedBits = ~RegionId{0} << 40;

/// The memory for the first cells, which holds their few thousand rows at any usual dimension.
constexpr size_t kFirstCellsBytes = size_t{64} << 20;

Floats read_centre(const SetMember& member, SegmentReader& reader) {
  return {reinterpret_cast<const float*>(member.read(reader, kCentreSection)),
          member.head.header().shape.dims};
}

/// Finds a near cell for each row.
class Assigner {
 public:
  Assigner(const InvertedFile& file, SegmentReader& reader)
      : file_(file),
        reader_(reader),
        ranker_(file, reader),
        row_(file.dims()),
        centroid_(file.dims()) {}

  AssignedRow assign(const EncodedRows& input, uint32_t row) {
    error_ = input.decode(row, row_.data());
    const Query query(row_, {});
    ranker_.aim(query, CellRanker::kNarrow);
    const std::optional<RankedCell> cell = ranker_.take_nearest();
    require_sound(cell.has_value());

    const RegionEntry& region = file_.regions()[cell->region];
    const SetMember& base = file_[file_.base_of(region).rows.segment];
    const Floats centre = read_centre(base, reader_);
    const std::byte* centroids = base.read(reader_, kCentroidsSection);
    return {region.id, cell->cell, row, distance_to(file_.centroids()[cell->region], centre),
            distance_to(centroids + cell->cell * Record::bytes(file_.dims()), centre)};
  }

 private:
  float distance_to(const std::byte* centroid, Floats centre) {
    const Record record{centroid, file_.dims()};
    const float error =
        decode_codes(record.terms(), record.codes().data(), centre, centroid_.data());
    return distance_at_most(row_, centroid_, error_ + error);
  }

  const InvertedFile& file_;
  SegmentReader& reader_;
  CellRanker ranker_;
  std::vector<float> row_;
  float error_ = 0;
  std::vector<float> centroid_;
};

/// Calls visit(first, count) for the fewest equal pieces of `rows` that have at most `most` each.
void in_even_pieces(size_t rows, size_t most, const std::function<void(size_t, size_t)>& visit) {
  if (rows == 0) return;
  const size_t each = kernels::groups_for(rows, kernels::groups_for(rows, most));
  for (size_t first = 0; first < rows; first += each) visit(first, std::min(each, rows - first));
}

}  // namespace

Rewriter::Rewriter(const Upkeep& upkeep)
    : upkeep_(upkeep), file_(*upkeep.segments.inverted_file()) {
  if (!file_.axes()) return;
  const SetMember& member = file_[*file_.axes()];
  const VectorSummary& summary = summary_of(member.head);
  const auto* values =
      reinterpret_cast<const float*>(member.read(upkeep.reader, kProjectionSection));
  axes_ = {summary.projection_id,
           {summary.axes, {values, values + Projection::values_for(file_.dims(), summary.axes)}}};
}

GatheredRows& Rewriter::rows_around(const SegmentId& id, Floats centre) {
  const auto found = buffers_.find(id);
  if (found != buffers_.end()) return found->second;
  return buffers_.emplace(id, Centre{id, {centre.begin(), centre.end()}}).first->second;
}

GatheredRows& Rewriter::gather(const RowRange& range,
                               const std::function<void(uint32_t, uint32_t)>& taken) {
  upkeep_.work.pause();
  if (upkeep_.reader.is_full()) upkeep_.reader.release();
  const SetMember& member = file_[range.segment];
  GatheredRows& buffer =
      rows_around(summary_of(member.head).centre_id, read_centre(member, upkeep_.reader));
  const std::vector<uint64_t> labels = upkeep_.labels_of(range);
  if (std::ranges::count(labels, kDeadLabel) == std::ssize(labels)) return buffer;

  const uint32_t start = range.first / kBlockRows * kBlockRows;
  const PlacedSegment blocks{
      member.head.bytes(),
      upkeep_.reader.read(
          member.number,
          member.head.section(kCodesSection).offset + vector_block_bytes(file_.dims(), start),
          vector_block_bytes(file_.dims(), range.last - start))};
  for (uint32_t slot = range.first; slot < range.last; ++slot) {
    if (labels[slot - range.first] == kDeadLabel) continue;
    if (taken) taken(slot, buffer.size());
    buffer.add(labels[slot - range.first], blocks, slot - start);
  }
  return buffer;
}

void Rewriter::emit_loose(const EncodedRows& input, Picks rows) {
  in_even_pieces(rows.size(), most_delta_rows(input.dims()), [&](size_t first, size_t count) {
    write_loose(input, rows.subspan(first, count), segment_);
    upkeep_.emit(segment_);
  });
}

void Rewriter::emit_deltas(const EncodedRows& input, uint32_t level,
                           std::vector<AssignedRow> rows) {
  std::ranges::sort(
      rows, {}, [](const AssignedRow& row) { return std::tuple(row.region, row.cell, row.row); });
  for (std::span rest(rows); !rest.empty();) {
    const auto shard = [level](const AssignedRow& row) { return shard_of(row.region, level); };
    const size_t length =
        std::ranges::upper_bound(rest, shard(rest.front()), {}, shard) - rest.begin();
    in_even_pieces(length, most_delta_rows(input.dims()), [&](size_t first, size_t count) {
      upkeep_.work.pause();
      write_delta(input, axes_, level, rest.subspan(first, count), segment_);
      upkeep_.emit(segment_);
    });
    rest = rest.subspan(length);
  }
}

void Rewriter::place_rows() {
  Assigner assigner(file_, upkeep_.reader);
  for (auto& [id, buffer] : buffers_) {
    const EncodedRows& input = buffer.view();
    std::vector<AssignedRow> assigned;
    std::vector<uint32_t> loose;
    for (uint32_t row = 0; row < buffer.size(); ++row) {
      if (row % kBlockRows == 0) upkeep_.work.pause();
      if (file_.regions().empty() || !fits_in_a_cell(input.rows[row].terms)) {
        loose.push_back(row);
      } else {
        assigned.push_back(assigner.assign(input, row));
      }
    }
    const uint32_t level = level_of_new_rows(assigned.size());
    emit_deltas(input, level, std::move(assigned));
    emit_loose(input, loose);
  }
}

void Rewriter::merge_deltas(const Rewrite& step) {
  std::vector<AssignedRow> rows;
  std::vector<Piece> pieces;
  for (const RegionEntry& region : file_.regions()) {
    for (const RegionRun& run : file_.runs_of(region).subspan(1)) {
      if (std::ranges::find(step.segments, run.rows.segment) == step.segments.end()) continue;
      const std::span stored = run.read_pieces(file_, upkeep_.reader);
      pieces.assign(stored.begin(), stored.end());
      require_sound(pieces.back().end_row == run.rows.last);
      gather(run.rows, [&, piece = pieces.begin()](uint32_t slot, uint32_t row) mutable {
        while (piece->end_row <= slot) ++piece;
        rows.push_back({region.id, piece->cell, row, run.radius, piece->radius});
      });
    }
  }
  if (rows.empty()) return;
  require_sound(buffers_.size() == 1);
  emit_deltas(buffers_.begin()->second.view(), level_after(file_, step), std::move(rows));
}

void Rewriter::retrain(const Rewrite& step) {
  const auto id_of = [this](uint32_t base) {
    return file_[base].head.array<Run>(kRunsSection).front().region;
  };
  for (const uint32_t base : step.segments) {
    const std::optional<uint32_t> region = file_.find_region(id_of(base));
    require_sound(region.has_value());
    for (const RegionRun& run : file_.runs_of(file_.regions()[*region])) gather(run.rows);
  }
  upkeep_.reader.release();

  const CellSizes sizes = cell_sizes_for(file_.live_rows(), file_.dims());
  RegionId id =
      (id_of(step.segments.front()) & kInheritedBits) | (random_region_id() & ~kInheritedBits);
  for (auto& [centre, buffer] : buffers_) {
    if (buffer.size() == 0) continue;
    const Partition cells = partition(upkeep_.work, buffer.view(), all_picks(buffer.size()), sizes);
    for (size_t region = 0; region < cells.region_ends.size(); ++region, id = random_region_id()) {
      write_base(buffer.view(), axes_, id, cells.region(region), segment_);
      upkeep_.emit(segment_);
    }
  }
}

void Rewriter::train_first_cells() {
  std::vector<StagedRows> inputs;
  for (auto& [id, buffer] : buffers_) {
    if (buffer.size() > 0)
      inputs.emplace_back(buffer.centre(), upkeep_.make_file).add(buffer.view());
  }
  buffers_.clear();
  if (!inputs.empty()) arrange(upkeep_.work, inputs, kFirstCellsBytes, upkeep_.emit);
}

void Rewriter::run(const Rewrite& step) {
  const SegmentHead& first = file_[step.segments.front()].head;
  if (is_base(first)) return retrain(step);
  if (step.rows == 0) return;
  if (first.section(kRunsSection).bytes != 0) return merge_deltas(step);
  for (const uint32_t position : step.segments) gather({position, 0, file_[position].rows()});
  if (file_.regions().empty() && !file_.axes()) return train_first_cells();
  place_rows();
}

}  // namespace akin
