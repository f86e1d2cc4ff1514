#include "src/engine/device_state.h"

#include "kernels/cpu/device.h"
#include "kernels/selftest/self_test.h"
#include "src/core/error.h"
#include "src/protocol/limits.h"

namespace akin::engine {
namespace {

/// How long a device that ran out of memory keeps a lowered limit.
constexpr double kMemoryPressureMs = 60'000;
/// An unmeasured GPU counts as so many times all the threads.
constexpr double kGpuAdvantage = 20;

}  // namespace

DeviceState::DeviceState(protocol::DeviceChoice id, kernels::DeviceInfo info,
                         std::unique_ptr<DeviceMemory> memory, Open open, Log log,
                         DeviceEvents events)
    : id_(id),
      info_(std::move(info)),
      open_(std::move(open)),
      log_(std::move(log)),
      events_(std::move(events)),
      memory_(std::move(memory)) {}

void DeviceState::enter_module() const {
  if (id_.is_gpu()) events_.suspect(protocol::set_of(id_.api));
}

bool DeviceState::open() {
  if (!open_) return device_ != nullptr;
  enter_module();
  try {
    device_ = std::exchange(open_, nullptr)();
    kernels::self_test(*device_);
    apply_limits();
  } catch (const std::bad_alloc&) {
    disable("it is out of memory");
  } catch (const std::exception& error) {
    disable(error.what());
  }
  return device_ != nullptr;
}

void DeviceState::disable(const std::string& problem) {
  problem_ = problem;
  memory_->set_limit(0);
  device_.reset();
  // An API that has no driver is the usual case, and akin_devices tells of it.
  if (!id_.is_gpu() || id_.ordinal != protocol::DeviceChoice::kAny)
    log_("device " + id_.text() + " is unusable: " + problem);
}

uint64_t DeviceState::capacity() {
  if (short_of_memory_ && short_of_memory_->ms() > kMemoryPressureMs) apply_limits();
  return memory_->limit();
}

void DeviceState::set_limits(uint64_t bytes, size_t threads) {
  limit_ = bytes;
  threads_ = threads;
  apply_limits();
}

uint64_t DeviceState::spare_bytes() const {
  return protocol::working_memory(limit_, id_.is_gpu());
}

void DeviceState::make_room(uint64_t bytes) {
  if (bytes <= spare_bytes()) return;
  memory_->reserve(bytes - spare_bytes());
  memory_->release(bytes - spare_bytes());
}

Share DeviceState::narrowest_share(bool long_query) const {
  // A GPU cannot pause, so with a long query its steps must be able to shrink to a single batch.
  if (id_.is_gpu()) return {.width = kernels::kBatchLanes, .counts_targets = long_query};
  return {.width = static_cast<uint32_t>(threads_)};
}

void DeviceState::apply_limits() {
  if (!device_) return;
  if (!id_.is_gpu()) static_cast<kernels::cpu::CpuDevice&>(*device_).set_threads(threads_);
  short_of_memory_.reset();
  memory_->set_limit(limit_ - spare_bytes());
  info_ = device_->info();
}

double DeviceState::assumed_rate(Work kind) const {
  return thread_rate(kind) * static_cast<double>(threads_) * (id_.is_gpu() ? kGpuAdvantage : 1);
}

double DeviceState::rate(Work kind) const {
  return rates_[static_cast<size_t>(kind)].value(assumed_rate(kind));
}

void DeviceState::count(size_t jobs, Work kind, double work, double ms) {
  jobs_ += jobs;
  ++batches_;
  rates_[static_cast<size_t>(kind)].record(work, ms, assumed_rate(kind));
}

std::string DeviceState::attempt(const std::function<void(kernels::Device&)>& step) {
  enter_module();
  try {
    if (device_) step(*device_);
  } catch (const Error& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    // Something else holds memory that the limit counted on. Leave room for the next job.
    memory_->set_limit(memory_->used() - memory_->used() / 4);
    short_of_memory_.emplace();
    return "device " + id_.text() + " is out of memory";
  } catch (const std::exception& error) {
    disable(error.what());
    events_.lost();
  }
  return device_ ? "" : "device " + id_.text() + " failed: " + problem_;
}

std::string DeviceState::description() const {
  return id_.text() + " (" + info_.name + ", " + info_.capability + ")";
}

protocol::DeviceStatus DeviceState::status() const {
  return {id_,
          info_,
          problem_,
          static_cast<bool>(open_),
          problem_.empty() ? limit_ : 0,
          memory_->used() + memory_->reserved(),
          jobs_,
          batches_};
}

}  // namespace akin::engine
