#include "src/core/ivf/rewriter.h"

#include "src/core/ivf/axes_upkeep.h"
#include "src/core/ivf/cell_assigner.h"
#include "src/core/ivf/hierarchical_kmeans.h"
#include "src/core/ivf/ivf_builder.h"
#include "src/core/ivf/merge_policy.h"

namespace akin {
namespace {

using kernels::kBlockRows;

/// A region that is trained anew keeps these bits of its id, and so its place among the shards.
constexpr RegionId kInheritedBits = ~RegionId{0} << 40;

/// The memory for the first cells, which holds their few thousand rows at any usual dimension.
constexpr size_t kFirstCellsBytes = size_t{64} << 20;

/// A row moves to another region if its squared distance from a cell there is under this share of
/// that from its own. On text, moving the rest too costs more WAL and gains little.
constexpr float kMovedGain = 0.95F;
/// The regions that are tried for that. Most rows that gain find their cell in the nearest few.
constexpr uint32_t kMovingBeamWidth = 5;
/// For each row that moves to a delta, so many have come from one. The deltas then lose rows with
/// every step, so retraining one region cannot set off others without end.
constexpr size_t kArrivedPerMoved = 2;

/// Calls visit(first, count) for the fewest equal pieces of `rows` that have at most `most` each.
void in_even_pieces(size_t rows, size_t most, const std::function<void(size_t, size_t)>& visit) {
  if (rows == 0) return;
  const size_t each = kernels::groups_for(rows, kernels::groups_for(rows, most));
  for (size_t first = 0; first < rows; first += each) visit(first, std::min(each, rows - first));
}

}  // namespace

Rewriter::Rewriter(const Upkeep& upkeep)
    : upkeep_(upkeep), file_(*upkeep.segments.inverted_file()), axes_(read_axes(upkeep)) {}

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
  CellAssigner assigner(upkeep_.work, file_, upkeep_.reader, kBeamWidth);
  for (auto& [id, buffer] : buffers_) {
    const EncodedRows& input = buffer.view();
    std::vector<uint32_t> fitting;
    std::vector<uint32_t> loose;
    for (uint32_t row = 0; row < buffer.size(); ++row) {
      const bool fits = !file_.regions().empty() && fits_in_a_cell(input.rows[row].terms);
      (fits ? fitting : loose).push_back(row);
    }
    const std::vector<Nearest> cells = assigner.find(input, fitting, [](uint32_t) { return true; });
    std::vector<AssignedRow> assigned;
    for (size_t i = 0; i < fitting.size(); ++i)
      assigned.push_back(assigner.assign(input, fitting[i], cells[i]));
    emit_deltas(input, level_of_new_rows(fitting.size()), std::move(assigned));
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

/// Emits up to `most` of the rows that lie nearer to a cell of another region than to any of these
/// centroids, and returns the rest. Without this, the regions among which a new topic fell would
/// each grow their own cells for it, and a search would have to read nearly twice the rows.
std::vector<uint32_t> Rewriter::move_misplaced(const EncodedRows& input, const Centroids& centroids,
                                               std::span<const uint32_t> own_regions, size_t most) {
  std::vector<uint32_t> rows = all_picks(input.rows.size());
  if (most == 0) return rows;
  CellAssigner assigner(upkeep_.work, file_, upkeep_.reader, kMovingBeamWidth);
  const std::vector<Nearest> others = assigner.find(
      input, rows, [&](uint32_t region) { return !std::ranges::contains(own_regions, region); });
  std::vector<kernels::Key> own(rows.size());
  CentroidPanel(centroids).find_nearest(input.coded(), rows, 1, own.data());

  std::vector<std::pair<float, uint32_t>> gains;
  for (const uint32_t row : rows) {
    const float norm = input.coded().terms(row).norm;
    const float square = kernels::key_bound(own[row]) + norm * norm;
    if (square > 0 && others[row].score < kMovedGain * square)
      gains.emplace_back(others[row].score / square, row);
  }
  std::ranges::sort(gains);
  gains.resize(std::min(gains.size(), most));

  std::vector<AssignedRow> moved;
  std::vector<bool> has_moved(rows.size());
  for (const auto& [gain, row] : gains) {
    moved.push_back(assigner.assign(input, row, others[row]));
    has_moved[row] = true;
  }
  emit_deltas(input, level_of_new_rows(gains.size()), std::move(moved));
  std::erase_if(rows, [&](uint32_t row) { return has_moved[row]; });
  return rows;
}

void Rewriter::retrain(const Rewrite& step) {
  const auto id_of = [this](uint32_t base) {
    return file_[base].head.array<Run>(kRunsSection).front().region;
  };
  std::vector<uint32_t> own;
  size_t arrived = 0;
  for (const uint32_t base : step.segments) {
    const std::optional<uint32_t> region = file_.find_region(id_of(base));
    require_sound(region.has_value());
    own.push_back(*region);
    const std::span runs = file_.runs_of(file_.regions()[*region]);
    gather(runs.front().rows);
    for (const RegionRun& run : runs.subspan(1))
      gather(run.rows, [&arrived](uint32_t /*slot*/, uint32_t /*row*/) { ++arrived; });
  }
  size_t gathered = 0;
  for (const auto& [centre, buffer] : buffers_) gathered += buffer.size();
  upkeep_.reader.release();

  // The cells start small, so as to have the usual size halfway to the next training.
  const CellSizes sizes = cell_sizes_for(file_.live_rows(), file_.dims());
  const auto cells_for = [&sizes](double rows) {
    return sizes.cells_for(static_cast<uint64_t>(rows * (1 + kRetrainedShare / 2)));
  };
  RegionId id =
      (id_of(step.segments.front()) & kInheritedBits) | (random_region_id() & ~kInheritedBits);
  for (auto& [centre, buffer] : buffers_) {
    if (buffer.size() == 0) continue;
    const EncodedRows& input = buffer.view();
    const Centroids centroids =
        train_centroids(upkeep_.work, input.coded(), shaping_rows(input, all_picks(buffer.size())),
                        cells_for(buffer.size()));
    const Partition cells =
        partition(upkeep_.work, input,
                  move_misplaced(input, centroids, own,
                                 arrived * buffer.size() / (gathered * kArrivedPerMoved)),
                  centroids, sizes.region_rows);
    for (size_t region = 0; region < cells.region_ends.size(); ++region, id = random_region_id()) {
      write_base(input, axes_, id, cells.region(region), segment_);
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
  arrange(upkeep_.work, inputs, kFirstCellsBytes, upkeep_.emit);
}

void Rewriter::run(const Rewrite& step) {
  const SegmentHead& first = file_[step.segments.front()].head;
  if (is_base(first)) return retrain(step);
  if (step.rows == 0) return;
  if (first.section(kRunsSection).bytes != 0) return merge_deltas(step);
  for (const uint32_t position : step.segments) gather({position, 0, file_[position].rows()});
  if (file_.regions().empty() && !file_.axes()) {
    uint64_t fitting = 0;
    for (auto& [id, buffer] : buffers_)
      fitting += std::ranges::count_if(buffer.view().rows, fits_in_a_cell, &EncodedRow::terms);
    if (deserves_cells(fitting, file_.dims())) return train_first_cells();
  }
  place_rows();
}

}  // namespace akin
