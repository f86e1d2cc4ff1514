// Scans chosen blocks of segments on a device, for several queries at once.
#pragma once

#include "src/core/search.h"

namespace akin {

struct BlockRun {
  uint32_t segment;
  uint32_t first;
  uint32_t last;
};

/// What one query wants. Its runs may overlap, and come in any order.
struct Visit {
  Selection selection;
  std::vector<BlockRun> runs;
};

class BlockScan {
 public:
  /// Of the coarse blocks, it finds at least one row of each that has any within the limit. The
  /// segments that are visited then share one projection.
  enum Level { kFine, kCoarse };

  BlockScan(kernels::Device& device, std::span<const PlacedSegment> segments,
            std::span<const Query> queries, Level level)
      : device_(device), segments_(segments), queries_(queries), level_(level) {}

  /// Takes a visit for each query, and returns its best rows, sorted. A device may also find rows
  /// in the other queries' blocks. Adds what it cost to `totals`.
  std::vector<std::vector<Candidate>> run(std::span<Visit> visits, SearchResults& totals);

 private:
  uint32_t frame_of(const PlacedSegment& segment);

  kernels::Device& device_;
  std::span<const PlacedSegment> segments_;
  std::span<const Query> queries_;
  Level level_;

  // The queries, quantised around each centre that has been met.
  std::vector<SegmentId> frames_;
  std::vector<kernels::QueryTerms> terms_;
  std::vector<int8_t> codes_;
};

}  // namespace akin
