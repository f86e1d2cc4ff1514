// One device as the engine runs it: its self-test, its memory, its rates and its failures.
#pragma once

#include "src/engine/gpu_memory.h"
#include "src/engine/host_memory.h"
#include "src/engine/shares.h"
#include "src/protocol/messages.h"

namespace akin::engine {

/// An empty line only wakes the worker.
using Log = std::function<void(const std::string& line)>;

/// What the engine's supervisor needs to know of its devices. Any thread may call these.
struct DeviceEvents {
  /// Comes before work in a GPU module, which may crash the process.
  std::function<void(protocol::ApiSet suspects)> suspect = [](protocol::ApiSet /*suspects*/) {};
  /// A device that had passed its self-test has failed.
  std::function<void()> lost = [] {};
};

class DeviceState {
 public:
  using Open = std::function<std::unique_ptr<kernels::Device>()>;

  DeviceState(protocol::DeviceChoice id, kernels::DeviceInfo info,
              std::unique_ptr<DeviceMemory> memory, Open open, Log log, DeviceEvents events = {});

  /// The first call opens the device and tests it. If either fails, it stays unusable.
  bool open();

  const protocol::DeviceChoice& id() const { return id_; }
  const kernels::DeviceInfo& info() const { return info_; }
  const std::string& problem() const { return problem_; }
  /// Null unless it is open and usable.
  const std::shared_ptr<kernels::Device>& device() { return device_; }
  DeviceMemory& memory() { return *memory_; }
  GpuMemory& gpu_memory() { return dynamic_cast<GpuMemory&>(*memory_); }
  HostMemory& host_memory() { return dynamic_cast<HostMemory&>(*memory_); }

  /// How many bytes of segments it may hold now.
  uint64_t capacity();
  void set_limits(uint64_t bytes, size_t threads);
  size_t threads() const { return threads_; }
  /// What is always left free for steps.
  uint64_t spare_bytes() const;
  /// Evicts segments for a step that may need more than is always left free.
  void make_room(uint64_t bytes);
  /// A share with the width that it scores in the time of one batch.
  Share narrowest_share(bool long_query) const;

  double rate(Work kind) const;
  /// Cards of one model are measured as one, which keeps their shares equal and their data in
  /// place.
  void share_rates_with(const DeviceState& twin) { rates_ = twin.rates_; }

  /// Runs something on the device, and returns why that failed, or nothing.
  std::string attempt(const std::function<void(kernels::Device&)>& step);
  /// Counts a finished batch of jobs. Work of zero says nothing of the rate.
  void count(size_t jobs, Work kind, double work, double ms);

  /// As EXPLAIN shows it.
  std::string description() const;
  protocol::DeviceStatus status() const;

 private:
  void enter_module() const;
  void apply_limits();
  void disable(const std::string& problem);
  double assumed_rate(Work kind) const;

  protocol::DeviceChoice id_;
  kernels::DeviceInfo info_;
  Open open_;  // until it is used
  Log log_;
  DeviceEvents events_;
  std::shared_ptr<kernels::Device> device_;
  std::string problem_;
  uint64_t limit_ = 0;
  size_t threads_ = 1;
  std::optional<kernels::Stopwatch> short_of_memory_;
  std::unique_ptr<DeviceMemory> memory_;  // after the device, which must outlive it
  std::shared_ptr<Rate[]> rates_ = std::make_shared<Rate[]>(static_cast<size_t>(Work::kCount));
  uint64_t jobs_ = 0;
  uint64_t batches_ = 0;
};

}  // namespace akin::engine
