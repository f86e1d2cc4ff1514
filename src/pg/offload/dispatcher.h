// Gets segments scored: by the engine where it can, and in this backend where it cannot or where
// the trip would cost more than the work. A long search runs in steps of a fraction of a second,
// between which it can be cancelled and other queries get their turn.
#pragma once

#include "src/core/segment/packer.h"
#include "src/pg/offload/engine_link.h"
#include "src/pg/offload/segment_store.h"
#include "src/pg/offload/step_size.h"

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

/// Searches of one shape, over a store's segments of that shape. Candidates carry their numbers.
struct RunRequest {
  SegmentStore& store;  ///< must last until the run has finished
  std::span<const Search> searches;
  std::optional<std::span<const uint32>> only = {};  ///< restricts the run to these segments
};

class Dispatcher {
 public:
  /// The segments that a run found gone, in ascending order, until the next run. Their
  /// replacements have yet to be searched, and some of their rows may have been offered.
  using Skipped = std::span<const uint32>;

  explicit Dispatcher(EngineLink& link) : link_(link) {}

  /// Each search has its own sink.
  Skipped run(const RunRequest& request, std::span<CandidateSink* const> sinks);
  Skipped run(const RunRequest& request, CandidateSink& sink);

  /// The first half of run(). If the request is for the engine, that works on it meanwhile.
  void start(const RunRequest& request);
  /// The same for a segment that has a single use, and for all its rows. It must last until the
  /// end.
  void start(const PackedSegment& segment, const Search& search);
  /// The next call after a start.
  Skipped finish(std::span<CandidateSink* const> sinks);
  Skipped finish(CandidateSink& sink);

  /// How many searches like this one fit in a step.
  size_t searches_in_a_step(const SegmentStore& store, const Search& search) const;

  /// Raises the error for a named GPU that is absent, even if there will be nothing to score.
  void check_device();

  /// Loads as much of an index as the device may hold, and returns how many bytes that is.
  uint64 load(SegmentStore& store);

 private:
  void begin(const RunRequest& request);
  uint64 cost_of(uint32 segment) const;
  Share divide(uint32 segment, uint64 cells);
  Share ask_share();
  void prepare(std::span<const Search> searches);
  void post(Bytes attachment);
  void run_step();
  void offload();
  bool reply_is_sound(bool attached) const;
  void search_here(uint32 segment);
  /// Valid until any dispatcher reads another. Empty if the segment is gone.
  Bytes read(uint32 segment);
  StoredSegment entry(uint32 segment) const {
    return store_ ? store_->segment(segment) : single_use_;
  }

  EngineLink& link_;
  SegmentStore* store_ = nullptr;  // null for a segment that has a single use
  StoredSegment single_use_;
  std::vector<uint32> skipped_;
  Bytes single_use_bytes_;
  std::span<CandidateSink* const> sinks_;
  protocol::SearchRequest request_;
  protocol::SearchReply reply_;
  std::pair<protocol::SearchRequest, protocol::SearchReply> probe_;  // for no segments
  uint64 cells_per_byte_ = 0;
  uint64 long_step_cells_ = 0;  // of the step in hand, if its query is long
  StepSize step_{0};
  std::vector<uint32> wanted_;                      // all the segments to search
  std::vector<uint32> pending_;                     // those that the request names
  std::vector<uint32> leftover_;                    // those that the engine will not score
  std::shared_ptr<std::vector<std::byte>> buffer_;  // for the segment that was last read
  bool small_ = false;
};

}  // namespace akin::pg
