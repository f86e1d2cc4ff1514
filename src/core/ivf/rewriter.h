// Carries out an inverted file's upkeep. A row's codes never change, so rewriting it again and
// again loses nothing, and rows around different centres never share a segment.
#pragma once

#include <map>

#include "src/core/dense/segment_writer.h"
#include "src/core/ivf/gathered_rows.h"
#include "src/core/ivf/inverted_file.h"
#include "src/core/segment/upkeep.h"

namespace akin {

class Rewriter {
 public:
  explicit Rewriter(const Upkeep& upkeep);

  /// Where to add new rows.
  GatheredRows& rows_around(const SegmentId& id, Floats centre);
  /// Emits them as deltas, each in its nearest cell, or loose if there is none for it.
  void place_rows();

  /// A step from merge_policy.h.
  void run(const Rewrite& step);

 private:
  /// Takes the live rows of a range, and calls taken(slot, row) for each.
  GatheredRows& gather(const RowRange& range,
                       const std::function<void(uint32_t, uint32_t)>& taken = {});
  void merge_deltas(const Rewrite& step);
  void retrain(const Rewrite& step);
  std::vector<uint32_t> move_misplaced(const EncodedRows& input, const Centroids& centroids,
                                       std::span<const uint32_t> own_regions, size_t most);
  void train_first_cells();
  void emit_loose(const EncodedRows& input, Picks rows);
  void emit_deltas(const EncodedRows& input, uint32_t level, std::vector<AssignedRow> rows);

  const Upkeep& upkeep_;
  const InvertedFile& file_;
  Axes axes_;
  std::map<SegmentId, GatheredRows> buffers_;
  PackedSegment segment_;
};

}  // namespace akin
