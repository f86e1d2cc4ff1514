// A long job that runs a slice at a time, so that short ones get their turn in between.
//
// It has a thread only for the sake of a stack: that thread runs while resume() waits for it, so
// the job and the engine never touch anything at once.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "kernels/stopwatch.h"

namespace akin::engine {

/// Short enough for a waiting search, and long enough to hide the switch between threads.
inline constexpr double kSliceMs = 8;

/// Thrown from a pause, to unwind work that nobody waits for any more.
struct Cancelled {};

class SlicedJob {
 public:
  explicit SlicedJob(std::function<void()> body);
  /// An unfinished job is unwound from its pause.
  ~SlicedJob();

  /// Runs a slice, and returns whether the job has finished. Throws what the job throws.
  bool resume();

  /// For the job to call often.
  void pause();

 private:
  void take_turns(bool as_job);

  std::mutex mutex_;
  std::condition_variable turned_;
  bool jobs_turn_ = false;
  bool cancelled_ = false;
  bool finished_ = false;
  std::exception_ptr failure_;
  kernels::Stopwatch slice_;
  std::function<void()> body_;
  std::thread thread_;
};

}  // namespace akin::engine
