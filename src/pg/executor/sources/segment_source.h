// Rows from segments. An index's TIDs may be dead, and name the roots of HOT chains.
#pragma once

#include "src/pg/executor/sources/ranked_source.h"
#include "src/pg/executor/sources/segment_list.h"

namespace akin::pg {

class SegmentSource : public RankedSource {
 protected:
  /// Reads the index's directory, after passing each row of its tail to `visit`. It calls
  /// `restart` first, and again if the tail is sealed meanwhile and it has to begin anew.
  void read_index(Snapshot snapshot, const std::function<void()>& restart,
                  const std::function<void(const ItemPointerData&, const Row&)>& visit);

  /// Sets a search's count, and how much of the index it reads. Returns the depth to which that has
  /// the request's recall.
  double aim(Search& search, uint32 count, double depth);
  /// Whether rounds read only a part of the index, and are so cheap that the first can be small.
  bool reads_a_part() const;

  /// Runs the request's search alone.
  void search_segments(uint32 count, CandidateSink& sink);
  /// Offers the first `count` rows of each segment that the request does not score.
  void offer_unscored(uint32 count);

  uint64 segment_rows() const;
  ItemPointerData tid_in_index(const Candidate& candidate) const;

  SegmentList segments_;

 private:
  const Calibration* calibration_for(const Search& search) const;

  Meta meta_ = {};
};

}  // namespace akin::pg
