#include "src/pg/worker/client.h"

#include <map>

#include "kernels/stopwatch.h"
#include "src/pg/server.h"
#include "src/pg/worker/lock_file.h"
#include "src/pg/worker/worker.h"
#include "src/protocol/spin_wait.h"

extern "C" {
#include <access/xact.h>
#include <storage/fd.h>
#include <storage/latch.h>
#include <utils/wait_event.h>
}

namespace akin::pg {
namespace {

constexpr double kStartTimeoutMs = 6000;
constexpr long kStartPollMs = 2;
/// After a worker that it asked for has failed, a backend asks for another only so often.
constexpr double kRetryMs = 1000;
/// The socket, and the buffer that goes with it.
constexpr int kConnectionDescriptors = 2;
// The worker kills a frozen engine sooner than this. The timeout is for when it is frozen too.
constexpr double kReplyTimeoutMs = 10'000;
// A query that cannot fall back gives a slow device as long as the worker does.
constexpr double kEssentialTimeoutMs = 65'000;
constexpr double kSlowestBytesPerMs = 100'000;

protocol::Descriptor connection;
protocol::Descriptor buffer;  // for large requests, until the transaction ends
Ticket tickets = 0;
Ticket in_flight = 0;
std::map<Ticket, protocol::Message> early_replies;  // that had to make way for another request
protocol::SpinWait spin_wait;
char failure[256];
std::optional<kernels::Stopwatch> failed_start;  // until the engine is next reached

void wait_for(pgsocket socket, long timeout_ms) {
  PG_TRY();
  {
    WaitLatchOrSocket(MyLatch,
                      WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH |
                          (socket != PGINVALID_SOCKET ? WL_SOCKET_READABLE : 0),
                      socket, timeout_ms, PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
  }
  PG_CATCH();
  {
    disconnect_engine();  // which withdraws the request, and keeps its reply from the next one
    PG_RE_THROW();
  }
  PG_END_TRY();
}

void end_transaction(XactEvent /*event*/, void* /*argument*/) {
  if (in_flight != 0) disconnect_engine();
  early_replies.clear();
  buffer = protocol::Descriptor();
}

/// An engine that cannot start may still have a socket, on which a request would wait in vain.
bool try_connect(const WorkerState& worker, bool despite_obstacle = false) {
  static bool registered = false;
  if (!std::exchange(registered, true)) RegisterXactCallback(end_transaction, nullptr);
  if (*worker.obstacle != '\0' && !despite_obstacle) return false;
  connection = protocol::connect_to(kSocketPath);
  if (!connection) return false;
  for (int i = 0; i < kConnectionDescriptors; ++i) ReserveExternalFD();
  failed_start.reset();
  return true;
}

/// A search waits only for a worker that it has asked for, and not if that came to nothing before.
const char* connect(bool wait_for_restart) {
  constexpr const char* kNotRunning = "the engine is not running (see the server's log)";
  BackgroundWorkerHandle* requested = nullptr;
  for (const kernels::Stopwatch waited;; wait_for(PGINVALID_SOCKET, kStartPollMs)) {
    // In this order, a worker that gave way to another is not taken for one that failed.
    const bool exited = requested != nullptr && has_exited(requested);
    const WorkerState worker = read_worker_state();
    if (try_connect(worker, wait_for_restart)) return nullptr;
    if (*worker.obstacle != '\0') {
      strlcpy(failure, worker.obstacle, sizeof failure);
      return failure;
    }
    if ((exited && !worker.running) || waited.ms() > kStartTimeoutMs) {
      failed_start.emplace();
      return kNotRunning;
    }
    if (requested == nullptr && !worker.running) {
      if (failed_start && !wait_for_restart && failed_start->ms() < kRetryMs) return kNotRunning;
      requested = request_worker();
      if (requested == nullptr)
        return "no background worker slot is free (see max_worker_processes)";
      if (failed_start) failed_start.emplace();
    }
    if (!wait_for_restart && (requested == nullptr || failed_start)) return kNotRunning;
  }
}

/// Runs one step on the socket. If it fails, the connection is dropped and `failure` says why.
template <class Step>
bool attempt(Step step) {
  try {
    step();
    return true;
  } catch (const std::exception& error) {
    snprintf(failure, sizeof failure, "the engine was lost: %s", error.what());
    disconnect_engine();
    return false;
  }
}

/// Waits for the reply to the request in flight, and passes it to `take`.
template <class Take>
const char* await_reply(const Patience& patience, Take take) {
  const double timeout_ms = (patience.for_restart ? kEssentialTimeoutMs : kReplyTimeoutMs) +
                            static_cast<double>(patience.work_bytes) / kSlowestBytesPerMs;
  bool answered = false;
  const auto receive = [&] {
    auto message = protocol::receive_message(connection.get());
    if (message) take(std::move(*message));
    answered = message.has_value();
  };
  if (spin_wait.wait_for([&] { return !attempt(receive) || answered; }) && !answered)
    return failure;
  for (const kernels::Stopwatch waited; !answered;) {
    if (waited.ms() > timeout_ms) {
      disconnect_engine();
      return "the engine does not respond";
    }
    wait_for(connection.get(),
             static_cast<long>(timeout_ms - std::min(timeout_ms, waited.ms())) + 1);
    if (!attempt(receive)) return failure;
  }
  return nullptr;
}

}  // namespace

void disconnect_engine() {
  for (int i = 0; connection && i < kConnectionDescriptors; ++i) ReleaseExternalFD();
  in_flight = 0;
  connection = protocol::Descriptor();
  buffer = protocol::Descriptor();  // the engine may still be reading it
}

void sleep_between_requests(long ms) {
  wait_for(PGINVALID_SOCKET, ms);
}

Ticket post_exchange(const Exchange& exchange) {
  if (in_flight != 0 || !(connection || try_connect(read_worker_state())) ||
      !attempt([&] { exchange.send(connection.get(), exchange, buffer); })) {
    return 0;
  }
  return in_flight = ++tickets;
}

void withdraw(Ticket ticket) {
  if (ticket != 0 && ticket == in_flight) disconnect_engine();
  early_replies.erase(ticket);
}

const char* run_exchange(const Exchange& exchange, Patience patience) {
  const auto decode = [&exchange](const protocol::Message& message) {
    exchange.decode(message, exchange.reply);
  };
  if (early_replies.contains(patience.posted)) {
    return attempt([&] { decode(early_replies.extract(patience.posted).mapped()); }) ? nullptr
                                                                                     : failure;
  }
  if (in_flight != 0 && in_flight != patience.posted) {
    await_reply(patience, [ticket = std::exchange(in_flight, 0)](protocol::Message message) {
      early_replies.emplace(ticket, std::move(message));
    });
  }

  const auto send = [&exchange] { exchange.send(connection.get(), exchange, buffer); };
  // A connection from an earlier query may be to an engine that has since been replaced.
  if (std::exchange(in_flight, 0) == 0 && (!connection || !attempt(send))) {
    if (const char* reason = connect(patience.for_restart)) return reason;
    if (!attempt(send)) return failure;
  }
  return await_reply(patience, decode);
}

}  // namespace akin::pg
