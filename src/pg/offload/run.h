// A run of searches over a store's segments: what is asked, and what a dispatcher keeps meanwhile.
#pragma once

#include "src/core/search.h"
#include "src/pg/offload/segment_store.h"

namespace akin::pg {

/// Takes the rows that a search finds.
class CandidateSink {
 public:
  virtual void offer(const Candidate& candidate) = 0;
  /// Rows with a greater bound are no longer wanted.
  virtual float limit() const { return INFINITY; }

 protected:
  ~CandidateSink() = default;
};

/// Segments' numbers, or nothing for all the segments of the searches' shape.
using SegmentChoice = std::optional<std::span<const uint32_t>>;

/// Searches of one shape, over a store's segments of that shape. Candidates carry their numbers.
struct RunRequest {
  SegmentStore& store;  ///< must last until the run has finished
  std::span<const Search> searches;
  SegmentChoice only = {};  ///< restricts the run to these segments, and must last as long
};

struct Run {
  SegmentStore* store = nullptr;
  std::vector<Search> searches;  ///< none to only load segments
  SegmentChoice only;
  Bytes single_use;  ///< of the store's one segment, if that is not worth caching
  std::span<CandidateSink* const> sinks;
  std::vector<uint32_t> gone;

  /// Those of a choice that can be searched, in ascending order. It takes a look at each.
  void list_segments(SegmentChoice choice, std::vector<uint32_t>& segments) const {
    segments.clear();
    const auto want = [&](uint32_t number) {
      const StoredSegment segment = store->segment(number);
      if (segment.bytes != 0 && (searches.empty() || segment.shape == searches.front().shape()))
        segments.push_back(number);
    };
    if (choice) std::ranges::for_each(*choice, want);
    for (uint32_t number = 0; !choice && number < store->size(); ++number) want(number);
    std::ranges::sort(segments);
  }

  bool is_approximate() const { return !searches.empty() && searches.front().effort; }

  /// The work for each byte of the segments, in cells of alignment. Approximate searches count for
  /// nothing, since their work does not grow with the segments.
  uint64_t cells_per_byte() const {
    constexpr uint64_t kProductsPerCell = 8;  // of codes, which take as long as one cell
    uint64_t cells =
        std::ranges::count_if(searches, std::logical_not(), &Search::effort) / kProductsPerCell;
    for (const Search& search : searches) cells += search.cells_per_residue();
    return cells;
  }
};

}  // namespace akin::pg
