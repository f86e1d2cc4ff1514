#include "kernels/cpu/thread_pool.h"

#include <cassert>
#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

namespace akin::kernels::cpu {
namespace {

/// A thread inherits the signal mask of the one that starts it. PostgreSQL's handlers must run on
/// the backend's own thread.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

struct ThreadPool::Helper : std::jthread {
  using jthread::jthread;
};

ThreadPool::ThreadPool(size_t threads, void (*pause)()) : pause_(pause) {
  if (threads <= 1) return;
  const BlockedSignals blocked;
  for (size_t thread = 1; thread < threads; ++thread) {
    try {
      helpers_.emplace_back([this, thread](const std::stop_token& stop) { help(stop, thread); });
    } catch (const std::system_error&) {
      return;
    }
  }
}

ThreadPool::~ThreadPool() = default;

size_t ThreadPool::size() const {
  return helpers_.size() + 1;
}

void ThreadPool::run(size_t tasks, const Task& task) {
  if (tasks == 1) {
    if (pause_ != nullptr) pause_();
    return task(0, 0);
  }
  std::unique_lock lock(mutex_);
  assert(helping_ == 0 && next_ >= tasks_);  // one job at a time
  task_ = &task;
  tasks_ = tasks;
  next_ = 0;
  lock.unlock();
  if (tasks > size()) {
    started_.notify_all();
  } else {
    for (size_t woken = 1; woken < tasks; ++woken) started_.notify_one();
  }
  drain(0);

  // A helper that has not woken by now finds no task left, and is not waited for.
  lock.lock();
  finished_.wait(lock, [this] { return helping_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::help(const std::stop_token& stop, size_t thread) {
  std::unique_lock lock(mutex_);
  while (started_.wait(lock, stop, [this] { return next_ < tasks_; })) {
    ++helping_;
    lock.unlock();
    drain(thread);
    lock.lock();
    if (--helping_ == 0) finished_.notify_one();
  }
}

void ThreadPool::drain(size_t thread) {
  for (size_t task = next_++; task < tasks_; task = next_++) {
    try {
      if (thread == 0 && pause_ != nullptr) pause_();
      (*task_)(task, thread);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
      next_ = tasks_;
    }
  }
}

}  // namespace akin::kernels::cpu
