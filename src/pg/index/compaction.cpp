#include "src/pg/index/compaction.h"

#include "src/core/sequence/sequence_segment.h"
#include "src/pg/boundary.h"
#include "src/pg/index/optional_work.h"
#include "src/pg/index/publish.h"
#include "src/pg/index/row_staging.h"
#include "src/pg/index/space.h"
#include "src/pg/index/tail.h"

namespace akin::pg {
namespace {

/// A shape is rewritten if one row in so many is dead.
constexpr uint64 kDeadShare = 10;
/// Rows outside the cells are scanned by every query, so few may be. Other shapes only gain from
/// having fewer segments.
constexpr uint64 kLooseShareWithCells = 64;
constexpr uint64 kLooseShare = 8;
constexpr uint64 kManyLooseSegments = 8;
/// A longer tail would be much of a fast query's time.
constexpr uint64 kLongTailBytes = uint64{128} << 10;
/// A rewrite's temporary files and its WAL are each about as large as what it writes, and are
/// usually on the same disk.
constexpr uint64 kDiskMargin = 2;

struct Census {
  uint64 rows = 0;
  uint64 dead = 0;
  uint64 loose_rows = 0;
  uint64 loose_segments = 0;

  bool is_due(Shape shape) const {
    if (dead * kDeadShare > rows) return true;
    if (shape.kind == Kind::kDense && deserves_cells(rows - dead, shape.dims))
      return loose_rows * kLooseShareWithCells > rows;
    return loose_segments >= kManyLooseSegments && loose_rows * kLooseShare > rows;
  }
};

class Compaction {
 public:
  explicit Compaction(Relation index) : index_(index) {}

  /// Returns how many live rows the index has.
  double take_census() {
    const Meta meta = read_meta(index_);
    read_directory(index_, meta, directory_);
    uint64 live = 0;
    for (TailReader tail(index_, meta); tail.next(); ++live) {
      Census& census = census_[tail.row().shape];
      ++census.rows;
      ++census.loose_rows;
    }
    for (const DirectoryEntry& entry : directory_) {
      vacuum_pause();
      read_labels(index_, entry, labels_);
      const uint64 alive = std::ranges::count_if(labels_, is_live);
      Census& census = census_[entry.shape];
      census.rows += entry.rows;
      census.dead += entry.rows - alive;
      census.loose_rows += entry.arranged != 0 ? 0 : entry.rows;
      census.loose_segments += entry.arranged != 0 ? 0 : 1;
      live += alive;
    }
    return static_cast<double>(live);
  }

  /// Does what the census shows to be due.
  void run() {
    const bool due = std::ranges::any_of(
        census_, [](const auto& shape) { return shape.second.is_due(shape.first); });
    if (due && !should_wait_for_space()) rewrite();
    if (read_meta(index_).tail.bytes > kLongTailBytes) seal();
  }

 private:
  /// Autovacuum has a setting of its own.
  static size_t budget() {
    return static_cast<size_t>(in_autovacuum() && autovacuum_work_mem != -1 ? autovacuum_work_mem
                                                                            : maintenance_work_mem)
           << 10;
  }

  /// While an old snapshot holds the pages of the last rewrite, each further one would add the
  /// index's size to the file for good. So the next waits until half the rows are new or dead,
  /// which keeps the file within a constant factor of the rows that were written.
  bool should_wait_for_space() const {
    uint64 rows = 0;
    uint64 changed = 0;
    for (const auto& [shape, census] : census_) {
      rows += census.rows;
      changed += std::max(census.dead, census.loose_rows);
    }
    uint64 used = 0;
    for (const DirectoryEntry& entry : directory_) used += entry.pages();
    Meta meta = read_meta(index_);
    const FreePages free = count_free_pages(index_, meta);
    return 2 * changed < rows && free.reusable < used && 2 * uint64{free.retired} > used;
  }

  /// The file would keep what a failed rewrite had added, leaving the disk full for everything
  /// else. So one that extends it begins only if there is room.
  void require_room() {
    Meta meta = read_meta(index_);
    uint64 written = meta.tail.bytes / kPageCapacity;
    for (const DirectoryEntry& entry : directory_) {
      const Census& census = census_[entry.shape];
      if (census.is_due(entry.shape))
        written += 1 + entry.pages() * (census.rows - census.dead) / census.rows;
    }
    const uint64 reusable = count_free_pages(index_, meta).reusable +
                            RelationGetNumberOfBlocks(index_) - meta.allocated;
    if (written > reusable) require_disk_space(index_, written - reusable + kDiskMargin * written);
  }

  Meta seal() {
    lock_writers(index_);
    Meta meta = read_meta(index_);
    seal_tail(index_, meta);
    write_meta(index_, meta);
    unlock_writers(index_);
    return meta;
  }

  void rewrite() {
    require_room();
    read_directory(index_, seal(), directory_);

    Revision& revision = *make_owned<Revision>(index_, directory_.size());
    const auto write = [&revision](const PackedSegment& segment) {
      vacuum_pause();
      revision.add(segment);
    };
    for (const DirectoryEntry& entry : directory_) {
      if (census_[entry.shape].is_due(entry.shape)) {
        take_rows(entry, write);
      } else {
        revision.keep(entry);
      }
    }
    while (const PackedSegment* segment = packer_.flush()) write(*segment);
    const std::vector<Calibration>& calibrations = staging_.arrange_all(budget(), write);
    revision.publish([&](Meta& revised) {
      for (Calibration& old : revised.calibrations) {
        if (old.dims != 0 && census_[Shape::dense(old.dims)].is_due(Shape::dense(old.dims)))
          old = {};
      }
      for (const Calibration& calibration : calibrations) store_calibration(revised, calibration);
    });
  }

  void take_rows(const DirectoryEntry& entry,
                 const std::function<void(const PackedSegment&)>& write) {
    vacuum_pause();
    read_labels(index_, entry, labels_);
    if (std::ranges::none_of(labels_, is_live)) return;
    bytes_.resize(entry.bytes);
    read_segment(index_, entry, bytes_);
    if (entry.shape.kind == Kind::kDense) return staging_.add(view_segment(bytes_), labels_);

    const auto repack = [&](uint64 label, Bytes codes) {
      const PackedSegment* segment =
          is_live(label) ? packer_.add(label, {entry.shape, codes}, true) : nullptr;
      if (segment != nullptr) write(*segment);
    };
    if (entry.shape != kSequenceShape) {
      for (const uint64 label : labels_) repack(label, {});
      return;
    }
    batches_ = batches_of(view_segment(bytes_));
    auto label = labels_.begin();
    for (const kernels::Batch& batch : batches_) {
      for (size_t lane = 0; lane < batch.lengths.size(); ++lane) {
        residues_.resize(batch.lengths[lane]);
        for (size_t i = 0; i < residues_.size(); ++i)
          residues_[i] = batch.residues[i * batch.stride + lane];
        repack(*label++, std::as_bytes(std::span(residues_)));
      }
    }
  }

  Relation index_;
  Directory directory_;
  std::map<Shape, Census> census_;
  RowStaging staging_;
  Packer packer_{budget()};
  std::vector<uint64_t> labels_;
  std::vector<std::byte> bytes_;
  std::vector<kernels::Batch> batches_;
  std::vector<uint8_t> residues_;
};

}  // namespace

std::optional<double> compact(Relation index) {
  std::optional<double> live;
  const bool done = try_optional_work(index, [&] {
    recover_lost_pages(index);
    Compaction& compaction = *make_owned<Compaction>(index);
    live = compaction.take_census();
    compaction.run();
  });
  // If the disk is full, inserts need the pages of the unfinished revision at once.
  if (!done) try_optional_work(index, [index] { recover_lost_pages(index); });
  return live;
}

}  // namespace akin::pg
