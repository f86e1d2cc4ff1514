// The engine's link to its worker, kept by a thread of its own so that it works whatever a device
// does. It reports signs of life, takes in limits, and ends the process when the worker goes.
#pragma once

#include <atomic>
#include <mutex>

#include "src/protocol/messages.h"

namespace akin::engine {

class Heartbeat {
 public:
  /// Must live until the process exits.
  explicit Heartbeat(int socket);

  void log(const std::string& line) const;
  /// Tells the worker that requests are served from now on.
  void report_ready();
  /// Tells the worker which modules to blame if the engine fails. Repeating them costs nothing.
  void report_suspects(protocol::ApiSet suspects);
  /// Asks the worker for a restart, at a time of its choosing.
  void report_lost_device();

  /// Readable while there are limits that take_limits() has not returned.
  int limits_changed() const { return limits_changed_.get(); }
  /// Waits for them, if there are none.
  protocol::Limits take_limits();

  /// Signs of life stop when one piece of work takes too long, and the worker then restarts the
  /// engine. Each call starts a new piece, or ends the last.
  void set_busy(bool busy) {
    busy_intervals_ = busy ? 0 : kIdle;
    idle_ = false;
  }

 private:
  static constexpr int kIdle = -1;

  void keep();

  int socket_;
  protocol::Descriptor limits_changed_;
  std::mutex mutex_;
  protocol::Limits limits_;
  std::atomic<int> busy_intervals_ = 0;
  std::atomic<bool> idle_ = false;  // since the last sign of life
  std::atomic<bool> ready_ = false;
  std::atomic<protocol::ApiSet> suspects_ = protocol::kAllApis;
  std::atomic<bool> lost_device_ = false;
};

}  // namespace akin::engine
