#include "src/engine/device_pool.h"

#include "kernels/cpu/device.h"
#include "kernels/cpu/host.h"
#include "kernels/module.h"
#include "src/protocol/limits.h"

namespace akin::engine {
namespace {

using protocol::Api;
using protocol::DeviceChoice;
using protocol::Limits;

/// Segments fall on several devices only about as their shares say, so each keeps some room.
constexpr double kSharedCapacity = 0.9;

DeviceGroup group_of(std::vector<DeviceState*> members, const DevicePool::Job& job) {
  DeviceGroup group{std::move(members), {}};
  std::vector<Bidder> bidders;
  for (DeviceState* member : group.members) {
    const bool holds_all = member->capacity() >= job.bytes;
    const double room = static_cast<double>(member->capacity()) *
                        (holds_all || group.members.size() == 1 ? 1 : kSharedCapacity);
    group.capacity += static_cast<uint64_t>(room);
    bidders.push_back({member->rate(job.kind),
                       holds_all ? 1 : room / static_cast<double>(job.bytes),
                       member->id().is_gpu()});
  }
  group.shares = divide(bidders, job.work);
  return group;
}

}  // namespace

DevicePool::DevicePool(const std::filesystem::path& module_folder, int arena_file,
                       const Limits& limits, const Log& log, const DeviceEvents& events) {
  for (const Api api : protocol::kGpuApis) {
    const auto path = module_folder / (std::string("akin-") + api_name(api) + ".so");
    if (std::filesystem::exists(path))
      add_module(api, path, (limits.shunned & set_of(api)) != 0, log, events);
  }
  events.suspect(protocol::kAllApis);
  devices_.emplace_back(
      DeviceChoice{Api::kCpu}, kernels::cpu::CpuDevice(1).info(),
      std::make_unique<HostMemory>(arena_file, [log] { log({}); }),
      [] { return std::make_unique<kernels::cpu::CpuDevice>(1); }, log);
  set_limits(limits);
  admitted({});
}

void DevicePool::add_module(Api api, const std::filesystem::path& path, bool shunned,
                            const Log& log, const DeviceEvents& events) {
  try {
    if (shunned) {
      throw std::runtime_error(
          "the engine failed repeatedly with this module; terminate the akin worker to retry");
    }
    events.suspect(set_of(api));
    const kernels::Backend backend = kernels::load_module(path);
    int ordinal = 0;
    for (const kernels::DeviceInfo& info : backend.discover()) {
      devices_.emplace_back(
          DeviceChoice{api, ordinal}, info, std::make_unique<GpuMemory>(),
          [=] { return kernels::gpu::make_device(backend.open(ordinal)); }, log, events);
      const auto is_twin = [&](const DeviceState& other) {
        return other.id().api == api && other.info().name == info.name;
      };
      devices_.back().share_rates_with(*std::ranges::find_if(devices_, is_twin));
      ++ordinal;
    }
    if (ordinal == 0) throw std::runtime_error("there is no such device");
  } catch (const std::exception&) {
    // An entry with no ordinal shows the reason in akin_devices.
    devices_
        .emplace_back(
            DeviceChoice{api}, kernels::DeviceInfo(), std::make_unique<GpuMemory>(),
            []() -> std::unique_ptr<kernels::Device> { throw; }, log)
        .open();
  }
}

void DevicePool::set_limits(const Limits& limits) {
  const size_t threads = protocol::limit_or(limits.threads, kernels::cpu::usable_cores());
  for (DeviceState& state : devices_) {
    state.set_limits(memory_limit(limits, state.id().is_gpu(), state.info().memory_total), threads);
  }
}

std::vector<DeviceState*> DevicePool::admitted(const DeviceChoice& choice) {
  std::vector<DeviceState*> found;
  for (const bool software : {false, true}) {
    if (software && (!found.empty() || !choice.is_gpu())) break;
    for (DeviceState& state : devices_) {
      const bool other_api =
          !found.empty() && state.id().is_gpu() && state.id().api != found.front()->id().api;
      if (state.info().is_software == software && choice.admits(state.id()) && !other_api &&
          state.open())
        found.push_back(&state);
    }
  }
  return found;
}

std::string DevicePool::refusal(const DeviceChoice& choice) const {
  std::string reason =
      std::string("Akin was installed without a ") + api_name(choice.api) + " module";
  for (const DeviceState& state : devices_) {
    const bool whole_api = state.id().ordinal == DeviceChoice::kAny;
    if (choice.admits(state.id()) || (state.id().api == choice.api && whole_api))
      return state.problem();
    if (state.id().api == choice.api) reason = "there is no such device";
  }
  return reason;
}

protocol::Outcome DevicePool::run_parts(const Job& job, const DeviceGroup& group,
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
    failures[i] = group.members[i]->attempt([&](kernels::Device& device) {
      const kernels::Stopwatch own;
      const double work = parts[i](device);
      group.members[i]->count(job.count, job.kind, work, own.ms());
    });
  });
  protocol::Outcome outcome{.failure = {}, .device = {}, .kernel_ms = stopwatch.ms()};
  for (const size_t i : working) {
    if (!failures[i].empty()) throw MemberFailed{group.members[i], failures[i]};
    outcome.device += (outcome.device.empty() ? "" : ", ") + group.members[i]->description();
  }
  return outcome;
}

protocol::Outcome DevicePool::run(const Job& job, const Plan& plan) {
  std::vector<DeviceState*> members = admitted(job.choice);
  if (members.empty()) return {refusal(job.choice), {}};
  for (;;) {
    try {
      const DeviceGroup group = group_of(members, job);
      return run_parts(job, group, plan(group));
    } catch (const MemberFailed& failed) {
      std::erase(members, failed.member);
      if (members.empty()) return {failed.reason, {}};
    }
  }
}

}  // namespace akin::engine
