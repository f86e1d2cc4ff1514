#include "src/engine/engine.h"

#include <malloc.h>
#include <unistd.h>

#include <cassert>

namespace akin::engine {
namespace {

using protocol::Api;
using protocol::SearchReply;
using protocol::SearchRequest;

/// Bounds how long the first request of a batch waits for the others.
constexpr size_t kMaxBatch = 64;
constexpr size_t kGpuSweepSide = 4096;

bool can_merge(const SearchRequest& a, const SearchRequest& b) {
  return a.shape() == b.shape() && a.device == b.device && a.may_load == b.may_load &&
         a.needs_all == b.needs_all && a.segments == b.segments;
}

void end_job(Session& session) {
  const bool ran = session.run != nullptr;
  session.run.reset();
  session.job = {};
  session.ticket.reset();
  if (ran) malloc_trim(0);  // or else its thread's arena would keep what the next job is promised
}

}  // namespace

SearchReply Engine::search(const SearchRequest& request, protocol::Bytes attachment) {
  const SearchRequest* alone[] = {&request};
  return std::move(spread_search(pool_, alone, attachment).front());
}

void Engine::upload(Session& session, const protocol::UploadRequest& request,
                    protocol::Bytes attachment) {
  const auto home = std::ranges::find(pool_.devices(), request.home, &DeviceState::id);
  const auto cached = pool_.host().host_memory().pin(request.id);
  if (home == pool_.devices().end() || !home->id().is_gpu() || (!cached && attachment.empty()))
    return;
  if (request.is_private) session.segments.push_back(request.id);
  home->attempt([&](kernels::Device& device) {
    home->gpu_memory().insert(request.id, device, cached ? cached->bytes : attachment);
  });
}

uint64_t Engine::held_bytes(const SearchRequest& request) {
  return LongSearch::working_bytes(request, pool_.host().threads());
}

bool Engine::has_room_for(uint64_t bytes) {
  return held_bytes_ == 0 || held_bytes_ + bytes <= pool_.host().spare_bytes();
}

void Engine::start_long_search(Session& session, SearchRequest request, protocol::Message message) {
  const uint64_t bytes = held_bytes(request) + message.attachment.size();
  session.search = std::make_unique<LongSearch>(pool_, std::move(request), std::move(message));
  held_bytes_ += session.held_bytes = bytes;
}

std::optional<SearchReply> Engine::resume_long_search(Session& session) {
  std::optional<SearchReply> reply = session.search->resume();
  if (reply) end_long_search(session);
  return reply;
}

void Engine::end_long_search(Session& session) {
  session.search.reset();
  held_bytes_ -= std::exchange(session.held_bytes, 0);
}

void Engine::search_all(std::span<const SearchRequest> requests,
                        const std::function<void(size_t, SearchReply)>& reply) {
  std::vector<bool> answered(requests.size());
  for (size_t first = 0; first < requests.size(); ++first) {
    if (answered[first]) continue;
    const SearchRequest& leader = requests[first];
    std::vector<const SearchRequest*> batch;
    for (size_t i = first, searches = 0; i < requests.size() && searches < kMaxBatch; ++i) {
      if (!answered[i] && can_merge(requests[i], leader)) {
        answered[i] = true;
        batch.push_back(&requests[i]);
        searches += requests[i].searches.size();
      }
    }
    std::vector<SearchReply> replies = spread_search(pool_, batch, {});
    for (size_t i = 0; i < batch.size(); ++i)
      reply(batch[i] - requests.data(), std::move(replies[i]));
  }
}

protocol::Outcome Engine::spread(const DevicePool::Job& job, size_t items, const Range& work) {
  return pool_.run(job, [&](const DeviceGroup& group) {
    std::vector<DevicePool::Part> parts(group.members.size());
    double through = 0;
    for (size_t i = 0, first = 0; i < parts.size(); ++i) {
      through += group.shares[i];
      const size_t last =
          i + 1 == parts.size()
              ? items
              : std::min<size_t>(items, std::lround(through * static_cast<double>(items)));
      if (first == last) continue;
      parts[i] = [&, first, last](kernels::Device& device) {
        work(device, first, last);
        return job.work * static_cast<double>(last - first) / static_cast<double>(items);
      };
      first = last;
    }
    return parts;
  });
}

protocol::PairsReply Engine::score_pairs(const protocol::PairsRequest& request) {
  double cells = 0;
  for (const kernels::Pair& pair : request.pairs)
    cells += static_cast<double>(pair.query_length) * pair.target_length;
  protocol::PairsReply reply{{}, std::vector<int32_t>(request.pairs.size())};
  reply.outcome = spread(
      {request.device, Work::kCells, cells}, request.pairs.size(),
      [&](kernels::Device& device, size_t first, size_t last) {
        std::ranges::copy(device.score_pairs(request.scoring, request.residues,
                                             std::span(request.pairs).subspan(first, last - first)),
                          &reply.scores[first]);
      });
  return reply;
}

protocol::SweepReply Engine::sweep(const protocol::SweepRequest& request) {
  // A wavefront is only as wide as the tile's shorter side allows. It cannot be divided, and its
  // time says little of a device's rate, so it counts as no work.
  protocol::DeviceChoice choice = request.device;
  if (choice.api == Api::kAuto &&
      std::min(request.query.size(), request.target.size()) < kGpuSweepSide)
    choice.api = Api::kCpu;
  protocol::SweepReply reply;
  const double cells =
      static_cast<double>(request.query.size()) * static_cast<double>(request.target.size());
  reply.outcome = pool_.run({choice, Work::kCells, cells}, [&](const DeviceGroup& group) {
    std::vector<DevicePool::Part> parts(group.members.size());
    parts[std::ranges::max_element(group.shares) - group.shares.begin()] =
        [&](kernels::Device& device) {
          reply.bottom = request.top;
          reply.right = request.left;
          reply.peak = device.sweep(request.scoring, {request.query, request.target, request.corner,
                                                      reply.bottom, reply.right});
          return 0;
        };
    return parts;
  });
  return reply;
}

protocol::DistanceReply Engine::measure(const protocol::DistanceRequest& request, Floats columns) {
  const size_t dims = request.dims;
  const size_t rows = request.a.size() / dims;
  const size_t width = columns.size() / dims;
  protocol::DistanceReply reply{{}, std::vector<float>(rows * width)};
  reply.outcome =
      spread({request.device, Work::kTerms, static_cast<double>(rows * columns.size())}, rows,
             [&](kernels::Device& device, size_t first, size_t last) {
               device.measure({request.metric, request.dims,
                               Floats(request.a).subspan(first * dims, (last - first) * dims),
                               columns, &reply.cells[first * width], width});
             });
  return reply;
}

protocol::AdmissionReply Engine::admit(Session& session,
                                       const protocol::AdmissionRequest& request) {
  if (session.run) end_job(session);
  if (!session.ticket) {
    const uint64_t vectors = uint64_t{request.vectors} * request.settings.dims * sizeof(float);
    const uint64_t mapped = request.in_a_file ? vectors : 0;
    const uint64_t working =
        working_bytes(request.settings, request.vectors, pool_.host().threads());
    session.ticket = std::make_unique<JobQueue::Ticket>(queue_, working + vectors - mapped, mapped);
    session.job.settings = request.settings;
  }
  if (!request.centroids.empty()) {
    std::vector<float>& centroids = session.job.centroids;
    centroids.reserve(
        std::min(size_t{request.settings.k} * request.settings.dims, kMaxCentroidValues));
    centroids.insert(centroids.end(), request.centroids.begin(), request.centroids.end());
  }
  queue_.admit();
  return {{}, session.ticket->is_admitted()};
}

protocol::ClusterReply Engine::cluster(Session& session, const protocol::ClusterRequest& request,
                                       protocol::Message message) {
  if (!message.attachment.empty() && session.ticket && session.ticket->is_admitted()) {
    session.run.reset();
    const std::vector<DeviceState*> admitted = pool_.admitted(request.device);
    DeviceState& host = pool_.host();
    if (admitted.empty() || !host.device()) {
      end_job(session);
      return {{pool_.refusal(admitted.empty() ? request.device : host.id()), {}}, false, {}};
    }
    // The job's codes stay on one device: the fastest, counting the other jobs that each has.
    DeviceState* fastest = std::ranges::max(admitted, {}, [](DeviceState* state) {
      return state->rate(Work::kCodes) / static_cast<double>(state->device().use_count());
    });
    DeviceState& state = has_few_dims(session.job.settings.dims) ? host : *fastest;
    session.run = std::make_unique<ClusterRun>(
        state, std::static_pointer_cast<kernels::cpu::CpuDevice>(host.device()),
        std::exchange(session.job, {}), std::move(message));
  }
  if (!session.run) return {{"the engine was restarted", {}}, false, {}};
  assert(session.ticket && session.ticket->is_admitted());
  protocol::ClusterReply reply = session.run->resume();
  if (!queue_.files_fit()) session.run->release_file();
  if (reply.finished || !reply.outcome.failure.empty()) end_job(session);
  return reply;
}

void Engine::end(Session& session) {
  end_long_search(session);
  end_job(session);
  for (DeviceState& state : pool_.devices()) {
    if (!state.id().is_gpu()) continue;
    for (const SegmentId& id : session.segments) state.gpu_memory().erase(id);
  }
}

protocol::StatusReply Engine::status() {
  protocol::StatusReply reply{.engine_pid = getpid(), .devices = {}};
  for (const DeviceState& state : pool_.devices()) reply.devices.push_back(state.status());
  return reply;
}

}  // namespace akin::engine
