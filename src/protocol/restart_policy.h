// What the worker learns from each engine that ends: how long to wait before the next, which GPU
// modules that one should leave out, and how soon it may be replaced for losing a device.
#pragma once

#include <array>

#include "src/protocol/device_choice.h"

namespace akin::protocol {

class RestartPolicy {
 public:
  /// For an engine that crashed, froze or could not start. `served_ms` is zero if it never became
  /// ready. `suspects` are the modules that may be the cause.
  void record_failure(double served_ms, ApiSet suspects);
  /// For an engine that was stopped because it had lost a device.
  void record_recovery();

  long back_off_ms() const { return back_off_ms_; }
  ApiSet shunned() const { return shunned_; }

  /// A new engine loses all that is cached, so a device that is lost again and again waits ever
  /// longer for one. `served_ms` is how long the present engine had run when it lost the device.
  double recovery_delay_ms(double served_ms);

 private:
  long back_off_ms_ = 0;
  std::array<int, std::size(kGpuApis)> strikes_ = {};
  ApiSet shunned_ = 0;
  int recoveries_ = 0;
};

}  // namespace akin::protocol
