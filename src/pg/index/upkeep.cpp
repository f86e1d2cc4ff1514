#include "src/pg/index/upkeep.h"

#include "src/core/dense/segment_writer.h"
#include "src/core/ivf/axes_upkeep.h"
#include "src/core/ivf/calibrator.h"
#include "src/core/ivf/inverted_file.h"
#include "src/core/segment/codec.h"
#include "src/pg/backend_context.h"
#include "src/pg/index/page_reader.h"
#include "src/pg/index/tail.h"
#include "src/pg/spool.h"

namespace akin::pg {
namespace {

/// A row is rewritten about five times in its life. After a seal, merges may write a little more
/// than that for each of its rows, so that they keep up however fast the rows come.
constexpr uint64 kMergedPerSealed = 8;
/// The cells are measured again once this share of the rows lies in regions that are newer than the
/// last measurement. Past the second share, that goes ahead of merges, which may never run out.
constexpr double kStaleShare = 1.0 / 3;
constexpr double kUrgentlyStaleShare = 2.0 / 3;

/// What a codec needs for one shape of a manifest.
class ShapeUpkeep {
 public:
  ShapeUpkeep(Relation index, const Manifest& manifest, Shape shape, ExecutionContext& work,
              Revision* revision = nullptr)
      : reader_(index, manifest),
        upkeep_{work,
                manifest.set_of(shape),
                reader_,
                [this](const SetMember& member, uint32 first, std::span<uint64> labels) {
                  reader_.read_labels(member.number, first, labels);
                },
                [revision](const PackedSegment& segment) { revision->add(segment); },
                temp_files_in(CurrentMemoryContext)} {}

  const Upkeep& get() const { return upkeep_; }

 private:
  PageReader reader_;
  Upkeep upkeep_;
};

bool is_tail_due(Relation index) {
  const Metapage meta(index, BUFFER_LOCK_SHARE);
  return meta.header().is_due != 0 || meta.header().closed_pages > 0;
}

/// A calibration takes seconds in a large index, in which time the tail would grow long. A seal
/// drops no segment, so it can go on meanwhile.
class SealingContext final : public ExecutionContext {
 public:
  explicit SealingContext(Relation index) : index_(index) {}

  kernels::Device& device() override { return here_.device(); }
  kernels::cpu::ThreadPool& threads() override { return here_.threads(); }
  bool claim(size_t bytes) override { return here_.claim(bytes); }
  void pause() override {
    here_.pause();
    if (is_tail_due(index_)) seal_tail(index_);
  }

 private:
  Relation index_;
  BackendContext here_;
};

/// Of the rows in the bases of regions. Zero for a shape that has none.
double uncalibrated_share(const Manifest& manifest, Shape shape) {
  const InvertedFile* file = manifest.set_of(shape).inverted_file();
  if (file == nullptr || file->regions().empty()) return 0;
  const Calibration* last = manifest.calibration(shape);
  if (last != nullptr && !last->fits(*file)) return 1;
  uint64 rows = 0;
  for (const SetMember& member : file->members())
    rows += is_base(member.head) && !manifest.segments()[member.number].is_calibrated
                ? member.rows()
                : 0;
  return static_cast<double>(rows) / static_cast<double>(file->base_rows());
}

std::optional<uint64> calibrate_if_stale(Relation index, const Manifest& manifest, double share,
                                         ExecutionContext& work, bool refits = true) {
  for (const Shape shape : manifest.shapes()) {
    if (uncalibrated_share(manifest, shape) < share) continue;
    const ShapeUpkeep upkeep(index, manifest, shape, work);
    const Calibration calibration = calibrate(upkeep.get());
    const Axes axes = refits ? refit_axes(upkeep.get()) : Axes();
    Revision revision(index);
    if (axes) {
      // A seal during the calibration may have numbered the segments anew.
      const InvertedFile& file = *revision.manifest().set_of(shape).inverted_file();
      if (file.axes()) revision.remove(file[*file.axes()].number);
      PackedSegment segment;
      write_axes(axes, segment);
      revision.add(segment);
    }
    revision.set_calibration(calibration);
    revision.publish();
    return manifest.set_of(shape).live_rows();
  }
  return std::nullopt;
}

void rewrite(Relation index, Revision& revision, Shape shape, const Rewrite& step) {
  BackendContext here;
  const ShapeUpkeep upkeep(index, revision.manifest(), shape, here, &revision);
  codec_of(shape).rewrite(upkeep.get(), step);
  for (const uint32 position : step.segments)
    revision.remove(upkeep.get().segments[position].number);
  revision.publish();
}

/// Does the most urgent merge or calibration that is due. Returns about how many rows it went
/// through, or nothing if none was.
std::optional<uint64> merge_once(Relation index) {
  const IndexVersion version = read_version(index);
  const Manifest& manifest = version.manifest();
  SealingContext work(index);
  if (const auto rows = calibrate_if_stale(index, manifest, kUrgentlyStaleShare, work)) return rows;
  for (const Shape shape : manifest.shapes()) {
    if (const std::optional<Rewrite> step = codec_of(shape).next_merge(manifest.set_of(shape))) {
      Revision revision(index);
      rewrite(index, revision, shape, *step);
      return step->rows;
    }
  }
  return calibrate_if_stale(index, manifest, kStaleShare, work);
}

}  // namespace

uint64 seal_tail(Relation index) {
  {
    Metapage page(index, BUFFER_LOCK_EXCLUSIVE);
    Meta meta = page.copy();
    if (meta.tail.empty()) return 0;
    meta.closed_pages = meta.tail.size();
    meta.is_due = 0;
    page.write(meta);
  }
  Revision revision(index);
  Tail tail;
  require_sound(
      tail.read(index, revision.version(), revision.version().meta.closed_pages, Access::kVerify));
  std::map<Shape, std::vector<NewRow>> by_shape;
  for (const TailRow& row : tail.rows()) by_shape[row.shape].push_back(row);
  BackendContext here;
  for (const auto& [shape, rows] : by_shape) {
    const Manifest::TaggedQuantiser* current = revision.manifest().latest_quantiser(shape);
    const Quantiser next =
        codec_of(shape).seal(ShapeUpkeep(index, revision.manifest(), shape, here, &revision).get(),
                             current != nullptr ? Bytes(*current->bytes) : Bytes(), rows);
    if (!next.empty()) revision.add_quantiser(shape, next);
  }
  revision.drop_closed_pages();
  revision.publish();
  return tail.rows().size();
}

bool purge_once(Relation index) {
  const IndexVersion version = read_version(index);
  const int64 credit = version.meta.purge_credit;
  for (const Shape shape : version.manifest().shapes()) {
    const std::optional<Rewrite> step =
        codec_of(shape).next_purge(version.manifest().set_of(shape));
    if (!step || (step->rows > 0 && credit <= 0)) continue;
    Revision revision(index);
    revision.set_purge_credit(credit - static_cast<int64>(step->rows));
    rewrite(index, revision, shape, *step);
    return true;
  }
  return false;
}

bool keep_up(Relation index) {
  const bool seals = is_tail_due(index);
  const uint64 allowed = seals ? kMergedPerSealed * seal_tail(index) : 0;
  uint64 merged = 0;
  do {
    const std::optional<uint64> rows = merge_once(index);
    if (!rows) break;
    merged += std::max<uint64>(*rows, 1);
  } while (merged < allowed);
  return seals || merged > 0;
}

void finish_build(Relation index, size_t threads) {
  {
    Revision revision(index);
    BackendContext here;
    for (const Shape shape : revision.manifest().shapes()) {
      const Quantiser quantiser =
          codec_of(shape).fit_quantiser(ShapeUpkeep(index, revision.manifest(), shape, here).get());
      if (!quantiser.empty()) revision.add_quantiser(shape, quantiser);
    }
    revision.publish();
  }
  for (bool more = true; more;) {
    const IndexVersion version = read_version(index);
    const auto is_stale = [&](Shape shape) {
      return uncalibrated_share(version.manifest(), shape) > 0;
    };
    more = std::ranges::any_of(version.manifest().shapes(), is_stale);
    BackendContext here(more ? threads : 1);
    calibrate_if_stale(index, version.manifest(), kStaleShare, here, false);
  }
}

}  // namespace akin::pg
