// Waking an idle core can cost more than a short search, so a process that expects a message stays
// awake for a moment. It tries ever more rarely while messages come late, or others want its core.
#pragma once

#include <sched.h>

#include <algorithm>

#include "kernels/stopwatch.h"

namespace akin::protocol {

class SpinWait {
 public:
  /// Whether `arrived()` held before the caller should sleep.
  template <class Condition>
  bool wait_for(Condition arrived) {
    if (skips_left_ > 0) {
      --skips_left_;
      return false;
    }
    for (const kernels::Stopwatch waited; !arrived();) {
      sched_yield();
      if (waited.ms() > kLongestMs) {
        skips_left_ = skips_ = std::min(2 * skips_ + 1, kMostSkips);
        return false;
      }
    }
    skips_ -= (skips_ + 3) / 4;
    return true;
  }

 private:
  static constexpr double kLongestMs = 0.4;
  static constexpr int kMostSkips = 127;

  int skips_ = 0;
  int skips_left_ = 0;
};

}  // namespace akin::protocol
