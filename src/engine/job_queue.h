// Admission control for jobs that hold the host's memory from one step to the next.
//
// Jobs start strictly in the order in which they came, so that small ones cannot starve a large
// one. A job that exceeds the limit by itself runs alone.
#pragma once

#include <deque>

#include "src/engine/device_memory.h"

namespace akin::engine {

class JobQueue {
 public:
  /// A job's place in the queue, and then its memory, until it is destroyed.
  class Ticket {
   public:
    /// The job also maps a file of `file_bytes`, for which it need not wait.
    Ticket(JobQueue& queue, uint64_t bytes, uint64_t file_bytes);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    bool is_admitted() const { return admitted_; }

   private:
    friend JobQueue;

    JobQueue& queue_;
    uint64_t bytes_;
    uint64_t file_bytes_;
    bool admitted_ = false;
  };

  /// Jobs take from this memory, which must outlive the queue.
  explicit JobQueue(DeviceMemory& memory) : memory_(memory) {}

  /// Admits as many of the waiting jobs as now fit.
  void admit();

  /// Whether the files of all running jobs can stay mapped in memory that nothing else uses.
  bool files_fit() const { return memory_.used() + file_bytes_ <= memory_.limit(); }

 private:
  DeviceMemory& memory_;
  std::deque<Ticket*> waiting_;
  size_t running_ = 0;
  uint64_t file_bytes_ = 0;  // of those
};

}  // namespace akin::engine
