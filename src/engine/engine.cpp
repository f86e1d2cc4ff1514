#include "src/engine/engine.h"

#include <unistd.h>

#include "kernels/cpu/device.h"
#include "kernels/cpu/host.h"
#include "kernels/module.h"

namespace akin::engine {
namespace {

using kernels::cpu::CpuDevice;
using protocol::Api;
using protocol::DeviceChoice;
using protocol::Limits;
using protocol::SearchReply;
using protocol::SearchRequest;

/// Bounds how long the first request of a batch waits for the others.
constexpr size_t kMaxBatch = 64;
constexpr size_t kGpuSweepSide = 4096;

uint64_t limit_or(int64_t setting, uint64_t automatic) {
  return setting == Limits::kAutomatic ? automatic : setting;
}

}  // namespace

Engine::Engine(const std::filesystem::path& module_folder, const Limits& limits, const Log& log) {
  for (const Api api : {Api::kCuda, Api::kHip, Api::kVulkan}) {
    const auto path = module_folder / (std::string("akin-") + api_name(api) + ".so");
    if (std::filesystem::exists(path)) open_module(api, path, log);
  }
  stations_.emplace_back(
      DeviceChoice{Api::kCpu}, [] { return std::make_unique<CpuDevice>(1); }, log);
  set_limits(limits);
}

void Engine::open_module(Api api, const std::filesystem::path& path, const Log& log) {
  try {
    const kernels::Backend backend = kernels::load_module(path);
    for (int ordinal = 0, count = backend.count_devices(); ordinal < count; ++ordinal) {
      stations_.emplace_back(
          DeviceChoice{api, ordinal}, [&] { return backend.open(ordinal); }, log);
    }
  } catch (const std::exception&) {
    // A station with no ordinal shows the reason in akin_devices.
    stations_.emplace_back(
        DeviceChoice{api}, []() -> std::unique_ptr<kernels::Device> { throw; }, log);
  }
}

void Engine::set_limits(const Limits& limits) {
  for (Station& station : stations_) {
    if (station.id().is_gpu()) {
      station.set_limit(limit_or(limits.gpu_memory, station.memory_total() / 4 * 3));
    } else if (station.usable()) {
      static_cast<CpuDevice&>(station.device())
          .set_threads(limit_or(limits.threads, kernels::cpu::usable_cores()));
      station.set_limit(limit_or(limits.memory, station.memory_total() / 4));
    }
  }
}

/// The first admitted device that can hold the whole index, or else the one that holds most of it.
Station* Engine::route(const DeviceChoice& choice, uint64_t index_bytes) {
  Station* roomiest = nullptr;
  for (Station& station : stations_) {
    if (!station.usable() || !choice.admits(station.id())) continue;
    if (station.capacity() >= index_bytes) return &station;
    if (roomiest == nullptr || station.capacity() > roomiest->capacity()) roomiest = &station;
  }
  return roomiest;
}

protocol::Outcome Engine::refusal(const DeviceChoice& choice) const {
  protocol::Outcome reply;
  reply.failure = std::string("Akin was installed without a ") + api_name(choice.api) + " module";
  for (const Station& station : stations_) {
    const bool whole_api = station.id().ordinal == DeviceChoice::kAny;
    if (choice.admits(station.id()) || (station.id().api == choice.api && whole_api)) {
      reply.failure = station.problem();
      break;
    }
    if (station.id().api == choice.api) reply.failure = "there is no such device";
  }
  return reply;
}

SearchReply Engine::search(const SearchRequest& request, protocol::Bytes attachment) {
  Station* station = route(request.device, request.index_bytes);
  if (station == nullptr) return {refusal(request.device), 0, {}, {}};
  const SearchRequest* alone[] = {&request};
  return std::move(station->search(alone, attachment).front());
}

void Engine::search_all(std::span<const SearchRequest> requests,
                        const std::function<void(size_t, const SearchReply&)>& reply) {
  std::vector<bool> answered(requests.size());
  for (size_t first = 0; first < requests.size(); ++first) {
    if (answered[first]) continue;
    const SearchRequest& leader = requests[first];
    Station* station = route(leader.device, leader.index_bytes);
    if (station == nullptr || !is_vector_shape(leader.shape())) {
      reply(first, search(leader, {}));  // only vectors gain from sharing a pass
      continue;
    }
    std::vector<const SearchRequest*> batch;
    for (size_t i = first, searches = 0; i < requests.size() && searches < kMaxBatch; ++i) {
      if (!answered[i] && requests[i].shape() == leader.shape() &&
          requests[i].segments == leader.segments &&
          (i == first || route(requests[i].device, requests[i].index_bytes) == station)) {
        answered[i] = true;
        batch.push_back(&requests[i]);
        searches += requests[i].searches.size();
      }
    }
    const std::vector<SearchReply> replies = station->search(batch, {});
    for (size_t i = 0; i < batch.size(); ++i) reply(batch[i] - requests.data(), replies[i]);
  }
}

protocol::Outcome Engine::run_job(const DeviceChoice& choice,
                                  const std::function<void(kernels::Device&)>& job) {
  Station* station = route(choice, 0);
  if (station == nullptr) return refusal(choice);
  return station->run_job([&job](kernels::Device& device) {
    job(device);
    return true;
  });
}

protocol::PairsReply Engine::score_pairs(const protocol::PairsRequest& request) {
  protocol::PairsReply reply;
  reply.outcome = run_job(request.device, [&](kernels::Device& device) {
    reply.scores = device.score_pairs(request.scoring, request.residues, request.pairs);
  });
  return reply;
}

protocol::SweepReply Engine::sweep(protocol::SweepRequest request) {
  // A GPU's wavefront is only as wide as the tile's shorter side allows.
  if (request.device.api == Api::kAuto &&
      std::min(request.query.size(), request.target.size()) < kGpuSweepSide) {
    request.device.api = Api::kCpu;
  }
  protocol::SweepReply reply{{}, {}, std::move(request.top), std::move(request.left)};
  reply.outcome = run_job(request.device, [&](kernels::Device& device) {
    reply.peak = device.sweep(request.scoring, {request.query, request.target, request.corner,
                                                reply.bottom, reply.right});
  });
  return reply;
}

protocol::DistanceReply Engine::measure(const protocol::DistanceRequest& request, Floats columns) {
  protocol::DistanceReply reply;
  reply.outcome = run_job(request.device, [&](kernels::Device& device) {
    const size_t width = columns.size() / request.dims;
    reply.cells.resize(request.a.size() / request.dims * width);
    device.measure({request.metric, request.dims, request.a, columns, reply.cells.data(), width});
  });
  return reply;
}

protocol::ClusterReply Engine::cluster(Session& session, protocol::ClusterRequest request,
                                       protocol::Message message) {
  if (!message.attachment.empty()) {
    session.run.reset();
    Station* station = route(request.device, 0);
    Station& host = stations_.back();
    if (station == nullptr || !host.usable())
      return {refusal(station == nullptr ? request.device : host.id()), false, {}};
    session.run =
        std::make_unique<ClusterRun>(has_few_dims(request.job.settings.dims) ? host : *station,
                                     std::static_pointer_cast<CpuDevice>(host.share_device()),
                                     std::move(request.job), std::move(message));
  }
  if (!session.run) return {{"the engine was restarted", {}}, false, {}};
  protocol::ClusterReply reply = session.run->resume();
  if (reply.finished || !reply.outcome.failure.empty()) session.run.reset();
  return reply;
}

void Engine::end(const Session& session) {
  for (Station& station : stations_) {
    for (const SegmentId& id : session.segments) station.cache().erase(id);
  }
}

protocol::StatusReply Engine::status() const {
  protocol::StatusReply reply{.engine_pid = getpid(), .devices = {}};
  for (const Station& station : stations_) reply.devices.push_back(station.status());
  return reply;
}

}  // namespace akin::engine
