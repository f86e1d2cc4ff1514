// Ranks the cells of an inverted file by the distance from a query to their centroids. It ranks the
// regions first, and reads the centroids only of the nearest of those.
#pragma once

#include "kernels/key.h"
#include "src/core/dense/query.h"
#include "src/core/ivf/inverted_file.h"

namespace akin {

struct RankedCell {
  uint32_t region;  ///< its position among the file's
  uint32_t cell;
  float bound;  ///< of its centroid, or of that on the rows' sphere; from the probe, if any
  // Of this cell and all the nearer ones, in their regions' bases.
  uint64_t rows_sum;
  double radius_sum;
};

struct CellRange {
  RowRange rows;
  uint32_t rank;  ///< of their cell
};

/// Where all rows have about one norm, every metric ranks them about as L2 does from the query
/// scaled to that norm. That scaled query, or under L2 the query itself, is the probe.
///
/// It keeps nothing that the reader gave it, and may release that. A region that is gone has no
/// cells.
class CellRanker {
 public:
  /// How many cells are ranked before the first is given. A search wants nearly the true order. To
  /// find a first limit, one near cell will do.
  enum Breadth : uint32_t { kNarrow = 768, kWide = 2048 };

  CellRanker(const InvertedFile& file, SegmentReader& reader) : file_(&file), reader_(&reader) {}

  /// The query must be covered, and must last until the next call.
  void aim(const Query& query, Breadth breadth);

  const Query& query() const { return *query_; }

  /// The cell of a rank, from zero. Nothing if there are not so many.
  std::optional<RankedCell> nearest(size_t rank) {
    while (rank >= ranked_.size()) {
      if (!rank_next()) return std::nullopt;
    }
    return ranked_[rank];
  }
  /// The rows in the bases of so many of the nearest cells, which nearest() has given.
  uint64_t rows_in(size_t cells) const { return cells == 0 ? 0 : ranked_[cells - 1].rows_sum; }
  /// How many of the nearest cells it takes to have so many rows in their bases.
  size_t cells_for(uint64_t rows);
  /// Adds the rows of the cells from one rank up to another, which nearest() has given.
  void add_cells(size_t first, size_t last, std::vector<CellRange>& ranges);

  /// How far a row lies for which the query has this bound: from the probe, or else on the unit
  /// sphere. Zero for a product, which measures no distance.
  double distance_at(float bound) const;

  /// Whether there is a probe. The rest needs one.
  bool is_euclidean() const { return !probe_.empty(); }
  Floats probe() const { return probe_; }

  /// A distance from the probe that no row in a cell exceeds, if the query gives it at most
  /// `limit`.
  float radius_for(float limit) const;
  /// Adds the rows of each piece that may have one within this distance of the probe.
  void add_within(float radius, std::vector<RowRange>& ranges);

 private:
  static constexpr uint32_t kClosed = UINT32_MAX;

  void rank_regions(const Query& ranking);
  /// Where the rows lie on a sphere, the chord between the directions of the probe and of a point
  /// of this norm. Elsewhere, the distance between the two that it is given.
  float on_sphere(float distance, float norm) const;
  void open(uint32_t region);
  bool rank_next();
  template <class Visit>
  void for_each_piece(const RegionRun& run, Visit visit);

  const InvertedFile* file_;
  SegmentReader* reader_;

  const Query* query_ = nullptr;
  uint32_t breadth_ = 0;
  std::vector<float> probe_;
  float probe_norm_ = 0;
  std::vector<kernels::QueryTerms> terms_;  // for each centre
  std::vector<int8_t> codes_;               // likewise

  std::vector<float> region_bounds_;
  std::vector<kernels::Key> unopened_;  // a heap of regions
  std::vector<uint32_t> place_of_;      // for each region: among those that are open, or kClosed

  struct OpenRegion {
    uint32_t region;
    std::array<float, kernels::kBlockRows> bounds;
    std::array<Piece, kernels::kBlockRows> pieces;
  };
  std::vector<OpenRegion> open_;
  // The cells of those. The nearest few that are left are sorted, up to `sorted_`.
  std::vector<kernels::Key> cells_;
  std::vector<RankedCell> ranked_;  // the first of those
  size_t sorted_ = 0;
};

}  // namespace akin
