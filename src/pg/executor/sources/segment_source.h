// Rows from segments. An index's TIDs may be dead, and name the roots of HOT chains.
//
// Upkeep may drop a segment and reuse its pages during a search. The rows are then in segments that
// are newer than the list, so the search goes on with those alone. Some may be found twice.
#pragma once

#include "src/pg/executor/sources/ranked_source.h"
#include "src/pg/index/tail.h"

namespace akin::pg {

class SegmentSource : public RankedSource {
 protected:
  /// What one search finds.
  struct Found : CandidateSink {
    explicit Found(const Search& of) : search(&of), best(of.selection.count) {}

    void offer(const Candidate& candidate) override { best.offer(candidate); }
    float limit() const override { return best.cutoff() ? best.cutoff()->bound : INFINITY; }

    const Search* search;
    kernels::Selector<Candidate> best;  ///< by segment and slot, during a run
    std::vector<Candidate> rows;        ///< by TID
    /// Rows that have been left out have no smaller bound. Nothing if none has.
    std::optional<float> edge;
  };

  /// Reads the index's tail and its manifest into contents_.
  void read_index(Relation index, Snapshot snapshot, TailConsumer* consumer = nullptr);

  /// Sets a search's count, and how much of the index it reads. Returns the depth to which that has
  /// the request's recall.
  double aim(Search& search, uint32 count, double depth);
  /// Whether rounds read only a part of the index, and are so cheap that the first can be small.
  bool reads_a_part();

  /// Runs the request's search alone, which `found` was made for.
  void search_segments(Found& found);
  /// Gives the searches of a run their rows. `list` is the run's, and may move on.
  void complete(SegmentList& list, std::span<Found* const> found, Dispatcher::Skipped skipped);
  void offer_all(const Found& found);

  /// Runs the request's search for all rows, and offers them.
  void offer_every_score();
  /// Offers the first `count` rows of each shape that the request does not score.
  void offer_unscored(uint32 count);

  IndexContents contents_;
  SegmentList segments_;

 private:
  class EveryRow;

  const Calibration* calibration_for(const Search& search);
  Effort effort_for(const Search& search, double depth);
  void move_on(SegmentList& list, std::span<Search> searches);

  // Here, since an error of the server's would skip their destructors.
  std::vector<Candidate> rows_;
  std::vector<uint32> added_;
  std::vector<Search> repeated_;
  std::vector<CandidateSink*> sinks_;
};

}  // namespace akin::pg
