#include "src/core/segment/codec.h"

#include "src/core/dense/dense_codec.h"
#include "src/core/error.h"
#include "src/core/segment/packer.h"
#include "src/core/segment/size_tiers.h"
#include "src/core/sequence/sequence_codec.h"

namespace akin {
namespace {

/// Enough for a Packer to make full segments of one step's rows.
constexpr size_t kRepackingBytes = size_t{48} << 20;

class Repacker {
 public:
  explicit Repacker(const Upkeep& upkeep) : upkeep_(upkeep) {}

  void add(uint64_t label, const Row& row) {
    upkeep_.work.tick();
    if (const PackedSegment* segment = packer_.add(label, row)) upkeep_.emit(*segment);
  }
  void finish() {
    while (const PackedSegment* segment = packer_.flush()) upkeep_.emit(*segment);
  }

 private:
  const Upkeep& upkeep_;
  Packer packer_{kRepackingBytes};
};

}  // namespace

void Codec::pack(RowBatch& /*batch*/, PackedSegment& segment) const {
  segment.lay_out({}, {}, {});
}

void Codec::unpack(const PlacedSegment& segment, const VisitRow& visit) const {
  for (uint32_t slot = 0; slot < segment.header().rows; ++slot)
    visit(slot, {segment.header().shape});
}

std::unique_ptr<const SegmentSet> Codec::open(Shape shape, std::vector<SetMember> members) const {
  return std::make_unique<SegmentSet>(shape, std::move(members));
}

SearchResults Codec::search(kernels::Device& /*device*/, SegmentReader& /*reader*/,
                            const SegmentSet& /*segments*/,
                            std::span<const Search* const> /*searches*/,
                            CellUse /*cell_use*/) const {
  throw Error(Error::kBadParameter, "rows of this kind cannot be scored");
}

Quantiser Codec::seal(const Upkeep& upkeep, Bytes /*quantiser*/,
                      std::span<const NewRow> rows) const {
  Repacker repacker(upkeep);
  for (const NewRow& row : rows) repacker.add(row.label, {upkeep.segments.shape(), row.data});
  repacker.finish();
  return {};
}

std::optional<Rewrite> Codec::next_merge(const SegmentSet& segments) const {
  return merge_by_size(segments, all_positions(segments), kMostBins);
}

std::optional<Rewrite> Codec::next_purge(const SegmentSet& segments) const {
  return purge_deadest(segments, all_positions(segments));
}

void Codec::rewrite(const Upkeep& upkeep, const Rewrite& step) const {
  Repacker repacker(upkeep);
  for (const uint32_t position : step.segments) {
    upkeep.work.pause();
    const SetMember& member = upkeep.segments[position];
    const std::vector<uint64_t> labels = upkeep.labels_of({position, 0, member.rows()});
    const size_t bytes = member.head.header().bytes;
    unpack(view_segment({upkeep.reader.read(member.number, 0, bytes), bytes}),
           [&](uint32_t slot, const Row& row) {
             if (labels[slot] != kDeadLabel) repacker.add(labels[slot], row);
           });
    upkeep.reader.release();
  }
  repacker.finish();
}

const Codec& codec_of(Shape shape) {
  static const Codec labels_only;
  require_sound(shape.dims <= kMaxDims && (shape.dims > 0) == (shape.kind == Kind::kDense));
  switch (shape.kind) {
    case Kind::kDense:
      return dense_codec();
    case Kind::kSequence:
      return sequence_codec();
    case Kind::kNull:
    case Kind::kLongSequence:
      return labels_only;
  }
  throw Error(Error::kCorrupt, "an akin index has rows of an unknown kind");
}

}  // namespace akin
