// The machine's devices, and the routing of requests to them. It knows nothing of sockets.
#pragma once

#include <deque>
#include <filesystem>

#include "src/engine/cluster_run.h"
#include "src/engine/station.h"

namespace akin::engine {

/// What the engine keeps for one backend, until that disconnects.
struct Session {
  std::unique_ptr<ClusterRun> run;
  std::vector<SegmentId> segments;  ///< that nobody else can ask for
};

class Engine {
 public:
  /// Opens the CPU, and the devices of each GPU module that `module_folder` holds.
  Engine(const std::filesystem::path& module_folder, const protocol::Limits& limits,
         const Log& log);

  void set_limits(const protocol::Limits& limits);

  protocol::SearchReply search(const protocol::SearchRequest& request, protocol::Bytes attachment);

  /// Merges the requests that go to the same segments on the same device. Calls `reply` with each
  /// request's position as soon as its product is done.
  void search_all(std::span<const protocol::SearchRequest> requests,
                  const std::function<void(size_t, const protocol::SearchReply&)>& reply);

  protocol::PairsReply score_pairs(const protocol::PairsRequest& request);
  protocol::SweepReply sweep(protocol::SweepRequest request);
  protocol::DistanceReply measure(const protocol::DistanceRequest& request, Floats columns);
  protocol::ClusterReply cluster(Session& session, protocol::ClusterRequest request,
                                 protocol::Message message);

  void end(const Session& session);

  protocol::StatusReply status() const;

 private:
  void open_module(protocol::Api api, const std::filesystem::path& path, const Log& log);
  Station* route(const protocol::DeviceChoice& choice, uint64_t index_bytes);
  protocol::Outcome run_job(const protocol::DeviceChoice& choice,
                            const std::function<void(kernels::Device&)>& job);
  protocol::Outcome refusal(const protocol::DeviceChoice& choice) const;

  std::deque<Station> stations_;  // the GPUs, then the CPU
};

}  // namespace akin::engine
