#include "src/engine/fleet.h"

#include "kernels/cpu/device.h"
#include "kernels/cpu/host.h"
#include "kernels/module.h"

namespace akin::engine {
namespace {

using protocol::Api;
using protocol::DeviceChoice;
using protocol::Limits;

/// Segments fall on several devices only about as their shares say, so each keeps some room.
constexpr double kSharedCapacity = 0.9;

uint64_t limit_or(int64_t setting, uint64_t automatic) {
  return setting == Limits::kAutomatic ? automatic : setting;
}

Crew crew_of(std::vector<Station*> members, const Fleet::Job& job) {
  Crew crew{std::move(members), {}};
  std::vector<Bidder> bidders;
  for (Station* member : crew.members) {
    const bool holds_all = member->capacity() >= job.bytes;
    const double room = static_cast<double>(member->capacity()) *
                        (holds_all || crew.members.size() == 1 ? 1 : kSharedCapacity);
    crew.capacity += static_cast<uint64_t>(room);
    bidders.push_back({member->rate(job.kind),
                       holds_all ? 1 : room / static_cast<double>(job.bytes),
                       member->id().is_gpu()});
  }
  crew.shares = divide(bidders, job.work);
  return crew;
}

}  // namespace

Fleet::Fleet(const std::filesystem::path& module_folder, const Limits& limits, const Log& log) {
  for (const Api api : {Api::kCuda, Api::kHip, Api::kVulkan}) {
    const auto path = module_folder / (std::string("akin-") + api_name(api) + ".so");
    if (std::filesystem::exists(path)) add_module(api, path, limits.without_gpus, log);
  }
  stations_.emplace_back(
      DeviceChoice{Api::kCpu}, kernels::cpu::CpuDevice(1).info(),
      [] { return std::make_unique<kernels::cpu::CpuDevice>(1); }, log);
  set_limits(limits);
  admitted({});
}

void Fleet::add_module(Api api, const std::filesystem::path& path, bool shunned, const Log& log) {
  try {
    if (shunned) {
      throw std::runtime_error("the engine failed repeatedly; terminate the akin worker to retry");
    }
    const kernels::Backend backend = kernels::load_module(path);
    int ordinal = 0;
    for (const kernels::DeviceInfo& info : backend.discover()) {
      stations_.emplace_back(
          DeviceChoice{api, ordinal}, info,
          [=] { return kernels::gpu::make_device(backend.open(ordinal)); }, log);
      const auto is_twin = [&](const Station& other) {
        return other.id().api == api && other.info().name == info.name;
      };
      stations_.back().share_rates_with(*std::ranges::find_if(stations_, is_twin));
      ++ordinal;
    }
    if (ordinal == 0) throw std::runtime_error("there is no such device");
  } catch (const std::exception&) {
    // A station with no ordinal shows the reason in akin_devices.
    stations_
        .emplace_back(
            DeviceChoice{api}, kernels::DeviceInfo(),
            []() -> std::unique_ptr<kernels::Device> { throw; }, log)
        .open();
  }
}

void Fleet::set_limits(const Limits& limits) {
  const size_t threads = limit_or(limits.threads, kernels::cpu::usable_cores());
  for (Station& station : stations_) {
    const uint64_t total = station.info().memory_total;
    station.set_limits(station.id().is_gpu() ? limit_or(limits.gpu_memory, total / 4 * 3)
                                             : limit_or(limits.memory, total / 4),
                       threads);
  }
}

std::vector<Station*> Fleet::admitted(const DeviceChoice& choice) {
  std::vector<Station*> found;
  for (const bool software : {false, true}) {
    if (software && (!found.empty() || !choice.is_gpu())) break;
    for (Station& station : stations_) {
      const bool other_api =
          !found.empty() && station.id().is_gpu() && station.id().api != found.front()->id().api;
      if (station.info().is_software == software && choice.admits(station.id()) && !other_api &&
          station.open())
        found.push_back(&station);
    }
  }
  return found;
}

std::string Fleet::refusal(const DeviceChoice& choice) const {
  std::string reason =
      std::string("Akin was installed without a ") + api_name(choice.api) + " module";
  for (const Station& station : stations_) {
    const bool whole_api = station.id().ordinal == DeviceChoice::kAny;
    if (choice.admits(station.id()) || (station.id().api == choice.api && whole_api))
      return station.problem();
    if (station.id().api == choice.api) reason = "there is no such device";
  }
  return reason;
}

protocol::Outcome Fleet::run_parts(const Job& job, const Crew& crew,
                                   const std::vector<Part>& parts) {
  std::vector<size_t> working;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i]) working.push_back(i);
  }
  if (!threads_ || threads_->size() < working.size())
    threads_ = std::make_unique<kernels::cpu::ThreadPool>(working.size());

  const kernels::Stopwatch stopwatch;
  std::vector<std::string> failures(parts.size());
  threads_->run(working.size(), [&](size_t task, size_t /*thread*/) {
    const size_t i = working[task];
    failures[i] = crew.members[i]->attempt([&](kernels::Device& device) {
      const kernels::Stopwatch own;
      const double work = parts[i](device);
      crew.members[i]->count(job.count, job.kind, work, own.ms());
    });
  });
  protocol::Outcome outcome{.failure = {}, .device = {}, .kernel_ms = stopwatch.ms()};
  for (const size_t i : working) {
    if (!failures[i].empty()) throw MemberFailed{crew.members[i], failures[i]};
    outcome.device += (outcome.device.empty() ? "" : ", ") + crew.members[i]->description();
  }
  return outcome;
}

protocol::Outcome Fleet::run(const Job& job, const Plan& plan) {
  std::vector<Station*> members = admitted(job.choice);
  if (members.empty()) return {refusal(job.choice), {}};
  for (;;) {
    try {
      const Crew crew = crew_of(members, job);
      return run_parts(job, crew, plan(crew));
    } catch (const MemberFailed& failed) {
      std::erase(members, failed.member);
      if (members.empty()) return {failed.reason, {}};
    }
  }
}

}  // namespace akin::engine
