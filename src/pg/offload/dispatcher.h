// Gets segments scored: by the engine where it can, and in this backend where it cannot or where
// the trip would cost more than the work. A long search runs in steps of a fraction of a second,
// between which it can be cancelled and other queries get their turn.
#pragma once

#include "src/pg/index/segments.h"
#include "src/pg/offload/engine_link.h"
#include "src/pg/offload/step_size.h"
#include "src/pg/spool.h"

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

/// An index's segments, followed by any that the backend has packed. Candidates are numbered by the
/// directory.
struct Segments {
  Relation index = nullptr;
  Directory directory;
  const Spool* spool = nullptr;
  std::vector<size_t> packed;  ///< where in the spool the directory's last entries start

  size_t first_packed() const { return directory.size() - packed.size(); }
};

/// The directory's entry for a segment that belongs to no index.
DirectoryEntry entry_for(const PackedSegment& segment);

class Dispatcher {
 public:
  explicit Dispatcher(EngineLink& link) : link_(link) {}

  /// Starts searches of one shape over each segment of that shape. If they go `ahead`, the engine
  /// works on them while the caller does something else.
  void start(const Segments& segments, std::span<const Search> searches, bool ahead);
  /// The same for a segment that has a single use, and for all its rows. It must last until the
  /// end.
  void start(const PackedSegment& segment, const Search& search);

  /// The next call after a start. Each search has its own sink.
  void finish(std::span<CandidateSink* const> sinks);
  void finish(CandidateSink& sink);

  /// How many searches like this one fit in a step.
  size_t searches_in_a_step(const Segments& segments, const Search& search) const;

  /// Raises the error for a named GPU that is absent, even if there will be nothing to score.
  void check_device();

  /// Loads as much of an index as the device may hold, and returns how many bytes that is.
  uint64 load(const Segments& segments);

 private:
  void begin(const Segments& segments, std::span<const Search> searches);
  uint64 cost_of(uint32 segment) const;
  Share divide(uint32 segment, uint64 cells);
  Share ask_share();
  void post(Bytes attachment);
  void run_step();
  void offload();
  bool reply_is_sound(bool attached) const;
  void search_here(uint32 segment);
  /// Valid until any dispatcher reads another.
  Bytes read(uint32 segment);
  const DirectoryEntry& entry(uint32 segment) const { return segments_->directory[segment]; }

  EngineLink& link_;
  const Segments* segments_ = nullptr;
  Segments single_use_;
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
