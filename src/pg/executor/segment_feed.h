// Rows from segments. An index's TIDs may be dead, and name the roots of HOT chains.
#pragma once

#include "src/pg/executor/ranked_feed.h"

namespace akin::pg {

class SegmentFeed : public RankedFeed {
 protected:
  /// Reads the index's directory, after passing each row of its tail to `visit`. It calls
  /// `restart` first, and again if the tail is sealed meanwhile and it has to begin anew.
  void read_index(Snapshot snapshot, const std::function<void()>& restart,
                  const std::function<void(const ItemPointerData&, const Row&)>& visit);

  /// Runs the quest's search alone.
  void search_segments(uint32 count, CandidateSink& sink);
  /// Offers the first `count` rows of each segment that the quest does not score.
  void offer_unscored(uint32 count);

  uint64 segment_rows() const;
  ItemPointerData tid_in_index(const Candidate& candidate) const;

  Segments segments_;
};

}  // namespace akin::pg
