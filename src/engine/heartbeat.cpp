#include "src/engine/heartbeat.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <thread>

namespace akin::engine {
namespace {
constexpr int kMaxBusyIntervals = 60;
}

Heartbeat::Heartbeat(int socket) : socket_(socket), limits_changed_(eventfd(0, EFD_CLOEXEC)) {
  std::thread([this] {
    try {
      keep();
    } catch (const std::exception&) {
      // With status 0 and never by a signal: if the postmaster is PID 1, it inherits this process,
      // and takes any other end for a crash.
      _exit(0);
    }
  }).detach();
}

void Heartbeat::keep() {
  for (;;) {
    pollfd worker{socket_, POLLIN, 0};
    poll(&worker, 1, protocol::kReportIntervalMs);
    while (const auto message = protocol::receive_message(socket_)) {
      const std::lock_guard lock(mutex_);
      limits_ = protocol::decode<protocol::Limits>(*message);
      eventfd_write(limits_changed_.get(), 1);
    }
    int intervals = busy_intervals_;
    if (intervals != kIdle) busy_intervals_.compare_exchange_strong(intervals, intervals + 1);
    if (intervals < kMaxBusyIntervals) log({});
    idle_ = intervals == kIdle;
  }
}

void Heartbeat::log(const std::string& line) const {
  try {
    protocol::send(socket_, protocol::Report{line, ready_, suspects_, lost_device_, idle_});
  } catch (const protocol::ChannelError&) {
    return;  // the worker is gone, which keep() notices, or is too far behind to want more
  }
}

void Heartbeat::report_ready() {
  ready_ = true;
  log({});
}

void Heartbeat::report_suspects(protocol::ApiSet suspects) {
  if (suspects_.exchange(suspects) != suspects) log({});
}

void Heartbeat::report_lost_device() {
  lost_device_ = true;
  log({});
}

protocol::Limits Heartbeat::take_limits() {
  eventfd_t changes = 0;
  eventfd_read(limits_changed_.get(), &changes);
  const std::lock_guard lock(mutex_);
  return limits_;
}

}  // namespace akin::engine
