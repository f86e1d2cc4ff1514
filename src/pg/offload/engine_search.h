// Has the engine search a run's segments, after loading those that it lacks. A long search goes in
// steps of a fraction of a second, between which it can be cancelled and other queries get their
// turn. What the engine cannot score is left to the backend.
#pragma once

#include "src/pg/offload/backend_search.h"
#include "src/pg/offload/step_size.h"
#include "src/protocol/cache/arena.h"

namespace akin::pg {

class EngineSearch {
 public:
  EngineSearch(EngineLink& link, Run& run, BackendSearch& backend)
      : link_(link), run_(run), backend_(backend) {}
  EngineSearch(const EngineSearch&) = delete;
  EngineSearch& operator=(const EngineSearch&) = delete;
  ~EngineSearch();

  void prepare();
  /// Sends the first request ahead, if it is also the only step.
  void post();
  void finish();

  /// Loads as much of the run's segments as the devices may hold, and returns how many bytes that
  /// is.
  uint64 load();

  /// The width that keeps the engine busy with the first search, if there is one.
  Share ask_share(bool essential = false);

  /// How many searches like this one fit in a step.
  static size_t searches_in_a_step(const SegmentStore& store, const Search& search);

 private:
  uint64 cost_of(uint32 segment) const;
  Share divide(uint32 segment, uint64 cells);
  void run_step();
  bool offload();
  void name(std::span<const uint32> segments, bool may_load);
  bool ask(std::span<const uint32> segments, bool may_load, Bytes attachment = {});
  bool reply_is_sound(std::span<const uint32> segments) const;
  bool load_missing();
  bool cache(uint32 segment);
  bool upload(uint32 segment, protocol::DeviceChoice home);
  template <class Send>
  bool send(uint32 segment, bool unless_cached, Send send);
  bool stream_pending();

  EngineLink& link_;
  Run& run_;
  BackendSearch& backend_;
  protocol::Tick started_ = 0;
  uint64 cells_per_byte_ = 0;
  uint64 long_step_cells_ = 0;  // of the step in hand, if its query is long
  StepSize step_{0};
  std::vector<uint32> wanted_;      // all the segments to search
  std::vector<uint64> ends_;        // by their numbers, for their names
  std::vector<uint32> pending_;     // those of the step that have yet to be scored
  std::vector<SegmentId> private_;  // that were put in the shared cache
  protocol::SearchRequest request_;
  protocol::SearchReply reply_;
  protocol::UploadReply upload_reply_;
  std::pair<protocol::SearchRequest, protocol::SearchReply> probe_;  // for no segments
};

}  // namespace akin::pg
