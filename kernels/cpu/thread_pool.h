// Runs numbered tasks on the calling thread and on helpers that sleep between jobs. Sleeping
// matters: the cores are shared with the backends that wait for the results.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <vector>

namespace akin::kernels::cpu {

class ThreadPool {
 public:
  using Task = std::function<void(size_t task, size_t thread)>;

  /// `threads` includes the caller, so a pool of one starts no thread. It has fewer if the
  /// system refuses some. Helpers take no signals but their own faults. The caller runs `pause`
  /// before each of its tasks, and may throw from it.
  explicit ThreadPool(size_t threads, void (*pause)() = nullptr);
  ~ThreadPool();

  size_t size() const;

  /// Returns when all tasks are done, or rethrows the exception of one that failed, after which no
  /// other is started.
  void run(size_t tasks, const Task& task);

 private:
  struct Helper;  // spares those who include this file <thread>, which is slow to compile

  void help(const std::stop_token& stop, size_t thread);
  void drain(size_t thread);

  void (*pause_)();
  std::mutex mutex_;
  std::condition_variable_any started_;
  std::condition_variable finished_;
  const Task* task_ = nullptr;
  size_t tasks_ = 0;
  std::atomic<size_t> next_ = 0;
  size_t helping_ = 0;
  std::exception_ptr failure_;
  std::vector<Helper> helpers_;  // last, so that they stop before the rest is destroyed
};

}  // namespace akin::kernels::cpu
