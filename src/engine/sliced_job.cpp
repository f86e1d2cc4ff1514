#include "src/engine/sliced_job.h"

#include <utility>

namespace akin::engine {

SlicedJob::SlicedJob(std::function<void()> body) : body_(std::move(body)) {}

SlicedJob::~SlicedJob() {
  if (!thread_.joinable()) return;
  cancelled_ = true;
  if (!finished_) take_turns(false);
  thread_.join();
}

/// Gives the other side its turn, and waits for this side's next.
void SlicedJob::take_turns(bool as_job) {
  std::unique_lock lock(mutex_);
  if (!as_job && !thread_.joinable()) {
    thread_ = std::thread([this] {
      std::unique_lock own(mutex_);
      own.unlock();
      try {
        body_();
      } catch (...) {
        failure_ = std::current_exception();
      }
      own.lock();
      finished_ = true;
      jobs_turn_ = false;
      turned_.notify_one();
    });
  }
  jobs_turn_ = !as_job;
  turned_.notify_one();
  turned_.wait(lock, [&] { return jobs_turn_ == as_job; });
}

bool SlicedJob::resume() {
  slice_ = {};
  if (!finished_) take_turns(false);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return finished_;
}

void SlicedJob::pause() {
  if (slice_.ms() > kSliceMs) take_turns(true);
  if (cancelled_) throw Cancelled();
}

}  // namespace akin::engine
