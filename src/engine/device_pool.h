// The machine's devices: which of them a choice admits, and running on several at once.
#pragma once

#include <deque>
#include <filesystem>

#include "kernels/cpu/thread_pool.h"
#include "src/engine/device_state.h"

namespace akin::engine {

/// Devices that take a job together, and their shares of it.
struct DeviceGroup {
  std::vector<DeviceState*> members;
  std::vector<double> shares;
  uint64_t capacity = 0;  ///< for the segments of one index
};

class DevicePool {
 public:
  /// Finds the CPU, and the devices of each GPU module that `module_folder` holds. It opens those
  /// that `auto` admits, and any other when it is first named. The CPU reads the shared cache in
  /// `arena_file`.
  DevicePool(const std::filesystem::path& module_folder, int arena_file,
             const protocol::Limits& limits, const Log& log, const DeviceEvents& events = {});

  void set_limits(const protocol::Limits& limits);

  std::deque<DeviceState>& devices() { return devices_; }
  DeviceState& host() { return devices_.back(); }

  /// Usable ones. A card that several APIs reach must count once, so `auto` takes the GPUs of the
  /// first API that has any. Software devices serve only where nothing else is admitted.
  std::vector<DeviceState*> admitted(const protocol::DeviceChoice& choice);

  /// Why a choice admits none.
  std::string refusal(const protocol::DeviceChoice& choice) const;

  /// For a member that has work: what to run on its device. It returns how much work that was.
  using Part = std::function<double(kernels::Device&)>;
  /// Divides a job among a group, with an empty part for a member that has none. It may throw
  /// MemberFailed.
  using Plan = std::function<std::vector<Part>(const DeviceGroup&)>;

  struct Job {
    protocol::DeviceChoice choice;
    Work kind;
    double work;
    uint64_t bytes = 0;  ///< that must stay on the devices
    size_t count = 1;    ///< of the jobs that were merged into it
  };

  struct MemberFailed {
    DeviceState* member;
    std::string reason;
  };

  /// Runs the parts at once. If a device fails, the job is planned again without it.
  protocol::Outcome run(const Job& job, const Plan& plan);

 private:
  void add_module(protocol::Api api, const std::filesystem::path& path, bool shunned,
                  const Log& log, const DeviceEvents& events);
  protocol::Outcome run_parts(const Job& job, const DeviceGroup& group,
                              const std::vector<Part>& parts);

  std::deque<DeviceState> devices_;  // the GPUs, then the CPU
  std::unique_ptr<kernels::cpu::ThreadPool> threads_;
};

}  // namespace akin::engine
