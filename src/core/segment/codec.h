// Everything that depends on the kind of a row: how it is packed, searched and kept up. The
// defaults serve a kind whose rows have no data, and merge segments in tiers of size.
#pragma once

#include "src/core/search.h"
#include "src/core/segment/upkeep.h"

namespace akin {

/// Rows of one shape that wait to be packed.
struct RowBatch {
  std::vector<std::byte> data;  ///< one row's after another
  std::vector<uint32_t> ends;   ///< of each row's data
  std::vector<uint64_t> labels;
  Quantiser quantiser;  ///< of the last segment, which the next may share

  Bytes operator[](size_t row) const {
    const size_t first = row == 0 ? 0 : ends[row - 1];
    return Bytes(data).subspan(first, ends[row] - first);
  }
};

class Codec {
 public:
  static constexpr size_t kMostBins = 4;

  /// What a Packer needs to know of a row.
  struct Footprint {
    size_t working_bytes = 0;  ///< while it waits and while it is packed
    size_t least_budget = 0;   ///< under which a segment would be mostly padding
    int bin = 0;               ///< under kMostBins; rows of different bins pack badly together
  };
  /// Writes the bound of each of some encoded rows.
  using Scorer = std::function<void(std::span<const std::byte* const> rows, float* bounds)>;
  using VisitRow = std::function<void(uint32_t slot, const Row&)>;

  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  // Segments.

  virtual Footprint footprint(const Row& /*row*/) const { return {}; }
  /// The segment has the batch's shape and labels, which this may reorder.
  virtual void pack(RowBatch& batch, PackedSegment& segment) const;
  /// The inverse, for the default rewrite().
  virtual void unpack(const PlacedSegment& segment, const VisitRow& visit) const;
  /// These throw for sections that are missing or disagree. The second views the whole prefix.
  virtual void check_head(const SegmentHead& /*head*/) const {}
  virtual void check_prefix(const SegmentHead& /*prefix*/) const {}

  // Searching.

  virtual std::unique_ptr<const SegmentSet> open(Shape shape, std::vector<SetMember> members) const;
  /// Readies blocks that have just been uploaded.
  virtual void arrange_on(kernels::Device& /*device*/, const SegmentHead& /*head*/,
                          std::byte* /*blocks*/) const {}
  virtual SearchResults search(kernels::Device& device, SegmentReader& reader,
                               const SegmentSet& segments, std::span<const Search* const> searches,
                               CellUse cell_use) const;

  // The tail.

  /// How long the data of a row must be, or SIZE_MAX if that varies.
  virtual size_t tail_bytes(Shape /*shape*/, bool /*encoded*/) const { return SIZE_MAX; }
  /// For an index that has just been built. Empty if there is none.
  virtual Quantiser fit_quantiser(const Upkeep& /*upkeep*/) const { return {}; }
  /// False if the row is to stay as it is.
  virtual bool encode(Bytes /*quantiser*/, const Row& /*row*/,
                      std::vector<std::byte>& /*data*/) const {
    return false;
  }
  /// Only for a kind that encodes. The arguments must outlive the scorer.
  virtual Scorer scorer(Bytes /*quantiser*/, const Search& /*search*/) const { return {}; }
  /// Emits segments with the rows. Returns a quantiser to replace the current one, or an empty one.
  virtual Quantiser seal(const Upkeep& upkeep, Bytes quantiser, std::span<const NewRow> rows) const;

  // Upkeep. The set has all of an index's segments of the shape.

  /// The most urgent step that new rows have made due.
  virtual std::optional<Rewrite> next_merge(const SegmentSet& segments) const;
  /// The step that drops the most dead rows for what it writes, if any has enough of them.
  virtual std::optional<Rewrite> next_purge(const SegmentSet& segments) const;
  virtual void rewrite(const Upkeep& upkeep, const Rewrite& step) const;
};

/// Throws for a shape that no row can have.
const Codec& codec_of(Shape shape);

}  // namespace akin
