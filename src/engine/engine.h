// What the engine does for each kind of request. It knows nothing of sockets.
#pragma once

#include "src/engine/cluster_run.h"
#include "src/engine/device_pool.h"
#include "src/engine/job_queue.h"
#include "src/engine/spread_search.h"

namespace akin::engine {

/// What the engine keeps for one backend, until that disconnects.
struct Session {
  std::unique_ptr<JobQueue::Ticket> ticket;
  ClusterJob job;                   ///< of the ticket, until it runs
  std::unique_ptr<ClusterRun> run;  ///< only with a ticket that has been admitted
  std::vector<SegmentId> segments;  ///< on GPUs, that nobody else can ask for
  std::unique_ptr<LongSearch> search;
  uint64_t held_bytes = 0;  ///< by that search
};

class Engine {
 public:
  Engine(const std::filesystem::path& module_folder, int arena_file, const protocol::Limits& limits,
         const Log& log, const DeviceEvents& events = {})
      : pool_(module_folder, arena_file, limits, log, events) {}

  void set_limits(const protocol::Limits& limits) { pool_.set_limits(limits); }

  protocol::SearchReply search(const protocol::SearchRequest& request, protocol::Bytes attachment);
  void upload(Session& session, const protocol::UploadRequest& request, protocol::Bytes attachment);

  /// What a search holds between its slices, besides its attachment. Zero unless its query is long.
  uint64_t held_bytes(const protocol::SearchRequest& request);
  /// Long searches take turns as far as they fit in the working memory together. One always fits.
  bool has_room_for(uint64_t bytes);
  void start_long_search(Session& session, protocol::SearchRequest request,
                         protocol::Message message);
  /// Runs a slice, and returns the reply if it was the last.
  std::optional<protocol::SearchReply> resume_long_search(Session& session);

  /// Merges the requests that go to the same segments on the same devices. Calls `reply` with each
  /// request's position as soon as its product is done.
  void search_all(std::span<const protocol::SearchRequest> requests,
                  const std::function<void(size_t, protocol::SearchReply)>& reply);

  protocol::PairsReply score_pairs(const protocol::PairsRequest& request);
  protocol::SweepReply sweep(const protocol::SweepRequest& request);
  protocol::DistanceReply measure(const protocol::DistanceRequest& request, Floats columns);
  protocol::AdmissionReply admit(Session& session, const protocol::AdmissionRequest& request);
  protocol::ClusterReply cluster(Session& session, const protocol::ClusterRequest& request,
                                 protocol::Message message);

  /// Evicts segments for a step that takes this much of the host's memory while it runs.
  void make_room(uint64_t bytes) { pool_.host().make_room(bytes); }

  void end(Session& session);

  protocol::StatusReply status();

 private:
  /// Gives each device a range of the items. work(device, first, last) runs one.
  using Range = std::function<void(kernels::Device& device, size_t first, size_t last)>;
  protocol::Outcome spread(const DevicePool::Job& job, size_t items, const Range& work);
  void end_long_search(Session& session);

  DevicePool pool_;
  uint64_t held_bytes_ = 0;  // by all long searches
  JobQueue queue_{pool_.host().memory()};
};

}  // namespace akin::engine
