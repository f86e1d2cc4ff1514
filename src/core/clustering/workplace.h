// Where a long job runs: on the engine, or in a backend. No result depends on it.
#pragma once

#include <functional>

#include "kernels/cpu/thread_pool.h"
#include "kernels/device.h"

namespace akin {

class Workplace {
 public:
  using Range = std::function<void(size_t first, size_t last)>;

  virtual kernels::Device& device() = 0;

  /// Lets other work have a turn, and throws if the job was cancelled. Not for parallel tasks.
  virtual void pause() = 0;

  /// Whether the job may keep this many more bytes on the device until it ends.
  virtual bool claim(size_t bytes) = 0;

  /// Covers 0 to `count` in ranges of `grain`, on all threads, with pauses. A range must be short.
  void in_parallel(size_t count, size_t grain, const Range& task);

  /// Covers 0 to `count` in order, in ranges that take some milliseconds, with pauses. `cost` is
  /// about the multiplications for each item.
  void in_steps(size_t count, size_t cost, const Range& step);

  /// With pauses, since centroids may take hundreds of megabytes.
  std::vector<float> copy_of(std::span<const float> values);

  /// Valid until the next pause.
  virtual kernels::cpu::ThreadPool& threads() = 0;

 protected:
  ~Workplace() = default;

 private:
  size_t step_cost_ = size_t{1} << 26;
};

/// A grain for items that each take about `cost` multiplications or bytes.
inline size_t grain_for(size_t cost) {
  return (size_t{1} << 18) / (cost + 32) + 1;
}

}  // namespace akin
