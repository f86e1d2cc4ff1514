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

/// Readies a segment's uploaded blocks, fine and coarse.
void arrange_for_scans(kernels::Device& device, const SegmentHeader& header, std::byte* blocks);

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

  /// The same for queries that all want all rows.
  std::vector<std::vector<Candidate>> run_all(std::span<const Selection> selections,
                                              SearchResults& totals);

 private:
  uint32_t dims() const { return queries_.front().values().size(); }
  uint32_t frame_of(const PlacedSegment& segment);
  /// Makes a run the next part of the scan.
  void add_part(const BlockRun& run, size_t queries, SearchResults& totals);
  /// Scans the parts, and forgets them.
  std::vector<std::vector<Candidate>> scan(std::span<const Selection> selections,
                                           std::span<const uint32_t> query_lists = {},
                                           std::span<const size_t> query_list_ends = {});

  kernels::Device& device_;
  std::span<const PlacedSegment> segments_;
  std::span<const Query> queries_;
  Level level_;

  std::vector<kernels::ScanPart> parts_;
  std::vector<BlockRun> origins_;  // of the parts
  uint32_t blocks_ = 0;

  // The queries, quantised around each centre that has been met.
  std::vector<SegmentId> frames_;
  std::vector<kernels::QueryTerms> terms_;
  std::vector<int8_t> codes_;
};

}  // namespace akin
