// Ranks the IVF cells of some segments by the distance from a query to their centroids.
#pragma once

#include "kernels/key.h"
#include "src/core/dense/query.h"
#include "src/core/dense/vector_segment.h"

namespace akin {

struct RankedCell {
  float bound;
  float radius;
  uint32_t segment;
  uint16_t first;  ///< its slots
  uint16_t last;

  uint32_t rows() const { return last - first; }
};

/// Where all rows have about one norm, every metric ranks them about as L2 does from the query
/// scaled to that norm. That scaled query, or under L2 the query itself, is the probe.
class CellRanker {
 public:
  /// It reads only the cells of their prefixes. Some may have none.
  explicit CellRanker(std::span<const PlacedSegment> segments);

  bool has_cells() const { return rows_ > 0; }
  uint64_t rows_in_cells() const { return rows_; }

  /// The query must be covered, and must last until the next call.
  void aim(const Query& query);

  /// Whether there is a probe. If so, a cell's bound is on the distance from it to the centroid.
  bool is_euclidean() const { return !probe_.empty(); }
  Floats probe() const { return probe_; }

  /// A distance from the probe that no row in a cell exceeds, if the query gives it at most
  /// `limit`.
  float radius_for(float limit) const;

  /// In no order.
  std::span<const RankedCell> cells() const { return cells_; }
  /// The nearest that has not been taken; null if there is none.
  const RankedCell* take_nearest();

 private:
  std::span<const PlacedSegment> segments_;
  uint64_t rows_ = 0;
  float least_norm_ = INFINITY;
  float greatest_norm_ = 0;

  const Query* query_ = nullptr;
  std::vector<float> probe_;
  std::vector<int8_t> codes_;
  std::vector<float> bounds_;
  std::vector<RankedCell> cells_;
  std::vector<kernels::Key> untaken_;  // the nearest few are sorted, from `taken_` to `sorted_`
  size_t taken_ = 0;
  size_t sorted_ = 0;
};

bool norms_are_alike(float least, float greatest);

}  // namespace akin
