// The regions that a set of vector segments makes, and where the rows of each lie.
#pragma once

#include <optional>

#include "src/core/dense/vector_segment.h"
#include "src/core/segment/segment_set.h"

namespace akin {

/// A region's rows in one segment.
struct RegionRun {
  RowRange rows;
  uint32_t pieces_offset;  ///< in the segment
  uint32_t pieces;
  float radius;

  /// Empty if the segment is gone.
  std::span<const Piece> read_pieces(const SegmentSet& segments, SegmentReader& reader) const {
    const std::byte* bytes =
        reader.read(segments[rows.segment].number, pieces_offset, pieces * sizeof(Piece));
    return {reinterpret_cast<const Piece*>(bytes), bytes == nullptr ? 0 : pieces};
  }
};

struct RegionEntry {
  RegionId id;
  uint32_t centre;     ///< its number among the file's
  uint32_t first_run;  ///< the base's
  uint32_t last_run;
  float radius;  ///< of all its runs
};

class InvertedFile final : public SegmentSet {
 public:
  InvertedFile(Shape shape, std::vector<SetMember> members);

  const InvertedFile* inverted_file() const override { return this; }
  /// The runs of regions that are not in the set.
  std::span<const RowRange> superseded() const override { return strays_; }

  uint32_t dims() const { return shape().dims; }

  /// Those that share a centre follow each other.
  std::span<const RegionEntry> regions() const { return regions_; }
  /// A record for each region.
  std::span<const std::byte* const> centroids() const { return centroids_; }
  /// Where the regions of each centre end.
  std::span<const uint32_t> centre_ends() const { return centre_ends_; }
  std::optional<uint32_t> find_region(RegionId id) const;

  /// The base's first.
  std::span<const RegionRun> runs_of(const RegionEntry& region) const {
    return std::span(runs_).subspan(region.first_run, region.last_run - region.first_run);
  }
  const RegionRun& base_of(const RegionEntry& region) const { return runs_[region.first_run]; }
  uint64_t base_rows() const { return base_rows_; }

  /// Whole segments.
  std::span<const RowRange> loose() const { return loose_; }
  /// All the rows of the regions, in order.
  std::span<const RowRange> in_cells() const { return in_cells_; }
  /// The position of the segment that has the axes.
  std::optional<uint32_t> axes() const { return axes_; }
  /// Whether a segment has coarse forms under those.
  bool has_forms(uint32_t position) const {
    const VectorSummary& own = summary_of((*this)[position].head);
    if (!axes_) return false;
    const VectorSummary& axes = summary_of((*this)[*axes_].head);
    return own.projection_id == axes.projection_id && own.coarse_dims == axes.coarse_dims;
  }

  /// Among the rows in cells.
  float least_norm() const { return least_norm_; }
  float greatest_norm() const { return greatest_norm_; }
  /// Norms within a tenth of each other order rows nearly alike under every metric.
  bool has_alike_norms() const { return greatest_norm_ <= 1.1F * least_norm_; }

 private:
  void find_regions();
  void place_runs();

  std::vector<RegionEntry> regions_;
  std::vector<const std::byte*> centroids_;
  std::vector<uint32_t> centre_ends_;
  std::vector<std::pair<RegionId, uint32_t>> by_id_;
  std::vector<RegionRun> runs_;
  std::vector<RowRange> loose_;
  std::vector<RowRange> in_cells_;
  std::vector<RowRange> strays_;
  std::optional<uint32_t> axes_;
  uint64_t base_rows_ = 0;
  float least_norm_ = INFINITY;
  float greatest_norm_ = 0;
};

inline bool is_base(const SegmentHead& head) {
  return head.section(kRegionCentroidSection).bytes != 0;
}

/// Of a segment that cannot go meanwhile. It lasts until the reader is released.
inline Floats read_centre(const SetMember& member, SegmentReader& reader) {
  return {reinterpret_cast<const float*>(member.read(reader, kCentreSection)),
          member.head.header().shape.dims};
}

inline Centre copy_centre(const SetMember& member, SegmentReader& reader) {
  return {summary_of(member.head).centre_id, {std::from_range, read_centre(member, reader)}};
}

/// Appends a range, or extends the last if that ends where it starts.
inline void append_range(std::vector<RowRange>& ranges, const RowRange& range) {
  if (!ranges.empty() && ranges.back().segment == range.segment &&
      ranges.back().last == range.first) {
    ranges.back().last = range.last;
  } else {
    ranges.push_back(range);
  }
}

}  // namespace akin
