#include "src/engine/job_queue.h"

#include <cassert>

namespace akin::engine {
namespace {

/// Of the limit. The rest stays with the segments that searches need.
constexpr double kJobShare = 0.75;

}  // namespace

JobQueue::Ticket::Ticket(JobQueue& queue, uint64_t bytes, uint64_t file_bytes)
    : queue_(queue), bytes_(bytes), file_bytes_(file_bytes) {
  queue_.waiting_.push_back(this);
}

JobQueue::Ticket::~Ticket() {
  [[maybe_unused]] const size_t places = std::erase(queue_.waiting_, this);
  assert(places == (admitted_ ? 0 : 1));
  if (!admitted_) return;
  assert(queue_.running_ > 0);
  --queue_.running_;
  queue_.file_bytes_ -= file_bytes_;
  queue_.memory_.release(bytes_);
}

void JobQueue::admit() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    Ticket& first = *waiting_.front();
    if (running_ > 0 && !memory_.can_reserve(first.bytes_, kJobShare)) return;
    memory_.reserve(first.bytes_);
    first.admitted_ = true;
    ++running_;
    file_bytes_ += first.file_bytes_;
  }
}

}  // namespace akin::engine
