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
    const kernels::Backend& backend = kernels::load_module(path);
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
Station* Engine::route(const SearchRequest& request) {
  Station* roomiest = nullptr;
  for (Station& station : stations_) {
    if (!station.usable() || !request.device.admits(station.id())) continue;
    if (station.capacity() >= request.index_bytes) return &station;
    if (roomiest == nullptr || station.capacity() > roomiest->capacity()) roomiest = &station;
  }
  return roomiest;
}

SearchReply Engine::refusal(const DeviceChoice& choice) const {
  SearchReply reply;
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
  Station* station = route(request);
  if (station == nullptr) return refusal(request.device);
  const SearchRequest* alone[] = {&request};
  return std::move(station->search(alone, attachment).front());
}

void Engine::search_all(std::span<const SearchRequest> requests,
                        const std::function<void(size_t, const SearchReply&)>& reply) {
  std::vector<bool> answered(requests.size());
  for (size_t first = 0; first < requests.size(); ++first) {
    if (answered[first]) continue;
    Station* station = route(requests[first]);
    if (station == nullptr) {
      reply(first, refusal(requests[first].device));
      continue;
    }
    std::vector<const SearchRequest*> batch;
    for (size_t i = first; i < requests.size() && batch.size() < kMaxBatch; ++i) {
      if (!answered[i] && requests[i].query.size() == requests[first].query.size() &&
          requests[i].segments == requests[first].segments &&
          (i == first || route(requests[i]) == station)) {
        answered[i] = true;
        batch.push_back(&requests[i]);
      }
    }
    const std::vector<SearchReply> replies = station->search(batch, {});
    for (size_t i = 0; i < batch.size(); ++i) reply(batch[i] - requests.data(), replies[i]);
  }
}

protocol::StatusReply Engine::status() const {
  protocol::StatusReply reply{.engine_pid = getpid(), .devices = {}};
  for (const Station& station : stations_) reply.devices.push_back(station.status());
  return reply;
}

}  // namespace akin::engine
