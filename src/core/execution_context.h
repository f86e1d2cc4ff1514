// Where a long job runs: on the engine, or in a backend. No result depends on it.
#pragma once

#include <functional>
#include <vector>

#include "kernels/cpu/thread_pool.h"
#include "kernels/device.h"

namespace akin {

class ExecutionContext {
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
  void in_steps(size_t count, size_t cost, const Range& step) {
    in_steps(count, cost, step_cost_, step);
  }

  /// The same for work that goes at a rate of its own. It learns the multiplications of a range in
  /// `step_cost`, which starts as kFirstStepCost.
  void in_steps(size_t count, size_t cost, size_t& step_cost, const Range& step);
  static constexpr size_t kFirstStepCost = size_t{1} << 26;

  /// Calls visit(i) from 0 to `count` in order, with pauses. A visit must be very short.
  template <class Visit>
  void for_each(size_t count, Visit visit) {
    for (size_t i = 0; i < count; ++i) {
      visit(i);
      tick();
    }
  }

  /// Counts a very short piece of work, and pauses after some milliseconds' worth of those.
  void tick() {
    if (++ticks_ % kTicksPerPause == 0) pause();
  }

  /// With pauses, since the first touch of an array for all rows takes tenths of a second.
  template <class T>
  std::vector<T> filled(size_t count, T value = {}) {
    std::vector<T> values;
    values.reserve(count);
    for (; count - values.size() > kPieceValues; pause())
      values.insert(values.end(), kPieceValues, value);
    values.resize(count, value);
    return values;
  }

  /// The numbers from 0 to `count`, with pauses.
  std::vector<uint32_t> positions(size_t count);

  /// With pauses, since centroids may take hundreds of megabytes.
  std::vector<float> copy_of(std::span<const float> values);

  /// Valid until the next pause.
  virtual kernels::cpu::ThreadPool& threads() = 0;

 protected:
  ~ExecutionContext() = default;

 private:
  /// So many take a few milliseconds, even if each misses the cache.
  static constexpr size_t kTicksPerPause = size_t{1} << 16;
  /// So many are written to new memory in a few milliseconds.
  static constexpr size_t kPieceValues = size_t{1} << 20;

  size_t ticks_ = 0;
  size_t step_cost_ = kFirstStepCost;
};

/// A grain for items that each take about `cost` multiplications or bytes.
inline size_t grain_for(size_t cost) {
  return (size_t{1} << 18) / (cost + 32) + 1;
}

}  // namespace akin
