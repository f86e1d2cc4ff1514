// Scans chosen rows of segments on a device, for several queries at once.
#pragma once

#include "src/core/search.h"

namespace akin {

/// What one query wants. Its ranges may overlap, and come in any order.
struct Visit {
  Selection selection;
  std::vector<RowRange> ranges;
};

class BlockScan {
 public:
  /// With the centre of a projection, it scans the coarse forms, and finds at least one row of each
  /// block that has any within the limit.
  BlockScan(kernels::Device& device, SegmentReader& reader, const SegmentSet& segments,
            std::span<const Query> queries, Floats coarse_centre = {})
      : device_(device),
        reader_(reader),
        segments_(segments),
        queries_(queries),
        coarse_centre_(coarse_centre) {}

  /// Takes a visit for each query, and returns its best rows, sorted, with positions in the set for
  /// their segments. A device may also find the other queries' rows. Adds what it cost to `totals`.
  std::vector<std::vector<Candidate>> run(std::span<Visit> visits, SearchResults& totals);
  /// The same for queries that all want all rows.
  std::vector<std::vector<Candidate>> run_all(std::span<Selection> selections,
                                              SearchResults& totals);

 private:
  struct Plan;
  struct Batch;

  bool is_coarse() const { return !coarse_centre_.empty(); }
  std::optional<uint32_t> frame_of(const SetMember& member);
  bool add_part(Batch& batch, uint32_t position, uint32_t first_block, uint32_t blocks);
  bool is_full(const Batch& batch) const;
  void scan(Batch& batch, std::span<Selection> selections, std::span<std::vector<Candidate>> found);

  kernels::Device& device_;
  SegmentReader& reader_;
  const SegmentSet& segments_;
  std::span<const Query> queries_;
  Floats coarse_centre_;

  // The queries, quantised around each centre that has been met.
  std::vector<SegmentId> frames_;
  std::vector<kernels::QueryTerms> terms_;
  std::vector<int8_t> codes_;
};

/// Makes `best` the best `count` of two sorted lists, with no row twice.
void merge_candidates(std::vector<Candidate>& best, std::vector<Candidate> more, uint32_t count);

}  // namespace akin
