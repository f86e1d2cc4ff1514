// The engine as the worker's child process. Nothing here calls the server or throws.
#pragma once

#include <sys/types.h>

#include "src/protocol/messages.h"

namespace akin::pg {

class EngineProcess {
 public:
  /// Starts the akin-engine that lies beside this library. Returns null, or why it could not.
  const char* start(const char* socket_path, int arena, const protocol::Limits& limits);

  /// Ends the engine, by force if need be, and returns its wait status.
  int stop();

  int socket() const { return control_.get(); }
  void send_limits(const protocol::Limits& limits);

  /// The line of a report that has arrived, which may be empty; null if there is none.
  const char* next_report();
  bool hung_up() const { return !control_; }
  /// Whether the engine of the last start has reported that it serves requests.
  bool became_ready() const { return became_ready_; }
  /// As that engine last reported them.
  protocol::ApiSet suspects() const { return report_.suspects; }
  bool lost_device() const { return report_.lost_device; }
  bool is_idle() const { return report_.idle; }

 private:
  pid_t pid_ = 0;
  bool became_ready_ = false;
  protocol::Descriptor control_;
  protocol::Report report_;
  std::string text_;
};

}  // namespace akin::pg
