// Scans chosen rows of segments on a device, for several queries at once.
#pragma once

#include "src/core/search.h"

namespace akin {

/// What one query wants. Its ranges may overlap, and come in any order.
struct Visit {
  Selection selection;
  std::vector<RowRange> ranges;

  /// Those that are in two ranges count twice.
  uint64_t rows() const {
    uint64_t sum = 0;
    for (const RowRange& range : ranges) sum += range.rows();
    return sum;
  }
};

class BlockScan {
 public:
  BlockScan(kernels::Device& device, SegmentReader& reader, const SegmentSet& segments,
            std::span<const Query> queries)
      : device_(device), reader_(reader), segments_(segments), queries_(queries) {}
  /// One that scans the coarse forms under a projection, which it does not keep.
  BlockScan(kernels::Device& device, SegmentReader& reader, const SegmentSet& segments,
            std::span<const Query> queries, const Projection& projection);

  /// Of the codes that it scans.
  uint32_t dims() const { return is_coarse() ? coarse_dims_ : segments_.shape().dims; }

  /// Takes a visit for each query, and returns its best rows, sorted, with positions in the set for
  /// their segments. A device may also find the other queries' rows. Adds what it cost to `totals`.
  /// Coarse forms give estimates if `error_share` is under 1 (kernels/bound.h). If not, a row that
  /// they give stands for its whole strip.
  std::vector<std::vector<Candidate>> run(std::span<Visit> visits, SearchResults& totals,
                                          float error_share = 1);
  /// The same for queries that all want all rows.
  std::vector<std::vector<Candidate>> run_all(std::span<Selection> selections,
                                              SearchResults& totals);

 private:
  struct Plan;
  struct Batch;

  bool is_coarse() const { return coarse_dims_ > 0; }
  size_t block_bytes() const { return kernels::block_bytes(is_coarse() ? dims() / 2 : dims()); }
  std::optional<uint32_t> frame_of(const SetMember& member);
  bool add_part(Batch& batch, uint32_t position, uint32_t first_block, uint32_t blocks);
  bool is_full(const Batch& batch) const;
  void scan(Batch& batch, std::span<Selection> selections, std::span<std::vector<Candidate>> found);

  kernels::Device& device_;
  SegmentReader& reader_;
  const SegmentSet& segments_;
  std::span<const Query> queries_;
  uint32_t coarse_dims_ = 0;
  float error_share_ = 1;  // of the run in hand

  // The queries, quantised around each centre that has been met.
  std::vector<SegmentId> frames_;
  std::vector<kernels::QueryTerms> terms_;
  std::vector<int8_t> codes_;
};

/// Makes `best` the best `count` of two sorted lists, with no row twice.
void merge_candidates(std::vector<Candidate>& best, std::vector<Candidate> more, uint32_t count);

}  // namespace akin
