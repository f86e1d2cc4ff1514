// Wall-clock time since construction. Most files include this, and <chrono> would add a second to
// the compilation of each.
#pragma once

#include <ctime>

namespace akin::kernels {

class Stopwatch {
 public:
  double ms() const { return now_ms() - start_ms_; }

 private:
  static double now_ms() {
    timespec now = {};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
  }

  double start_ms_ = now_ms();
};

}  // namespace akin::kernels
