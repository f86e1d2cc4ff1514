// Sends jobs to the engine, and accounts for them. Where the engine fails, the caller does the work
// in this backend; only a named GPU that fails makes the query fail.
#pragma once

#include "kernels/cpu/device.h"
#include "kernels/stopwatch.h"
#include "src/pg/boundary.h"
#include "src/pg/executor/scan/statistics.h"
#include "src/pg/settings.h"
#include "src/pg/worker/client.h"

namespace akin::pg {

/// Fewer cells of alignment than this are done here before the engine's threads would pay off.
inline constexpr uint64 kSmallCells = uint64{1} << 23;

class EngineLink {
 public:
  EngineLink() = default;
  EngineLink(const EngineLink&) = delete;
  EngineLink& operator=(const EngineLink&) = delete;
  ~EngineLink() { withdraw(posted_); }

  /// Whether the backend may keep a job because it is small.
  static bool is_optional() { return chosen_device().api == protocol::Api::kAuto; }

  /// False if the caller is to do the work itself. `is_sound()` checks the reply's ranges. `work`
  /// is roughly the bytes that the job reads. A job that is `essential` cannot fall back.
  template <class Request, class Reply, class Check>
  bool ask(Request& request, protocol::Attachment attachment, uint64 work, Reply& reply,
           Check is_sound, bool essential = false) {
    request.device = chosen_device();
    essential = essential || request.device.is_gpu();
    const kernels::Stopwatch round_trip;
    const char* failure =
        ask_engine(request, attachment, {essential, work, std::exchange(posted_, 0)}, reply);
    if (failure == nullptr && reply.outcome.failure.empty() && !is_sound()) {
      disconnect_engine();
      failure = "the engine's reply was out of range";
    }
    return settle(failure, reply.outcome, round_trip.ms(), essential);
  }

  /// Sends ahead the request of the next ask().
  template <class Request>
  void post(Request& request, protocol::Attachment attachment) {
    request.device = chosen_device();
    withdraw(posted_);
    posted_ = post_to_engine(request, attachment);
  }

  /// This backend as a device, with one thread. Cancelling the query makes it throw.
  kernels::Device& here() { return here_ ? *here_ : here_.emplace(check_for_interrupts); }

  SearchStatistics statistics;

 private:
  bool settle(const char* failure, const protocol::Outcome& outcome, double ms, bool essential);

  Ticket posted_ = 0;
  std::optional<kernels::cpu::CpuDevice> here_;
};

}  // namespace akin::pg
