#include "src/protocol/restart_policy.h"

#include <algorithm>
#include <cmath>

namespace akin::protocol {
namespace {

constexpr long kFirstBackOffMs = 50;
constexpr long kMaxBackOffMs = 2000;
/// An engine that lasted this long did not fail for a reason that will recur at once.
constexpr double kHealthyMs = 10'000;
/// After so many that did not, a module that was suspected each time is the likely cause.
constexpr int kMostStrikes = 3;

/// A fault that does not recur costs little more than the restart itself.
constexpr double kFirstRecoveryMs = 1000;
constexpr double kRecoveryGrowth = 8;
/// The longest delay. A device that has worked for so long starts again from the shortest.
constexpr double kLastRecoveryMs = 3'600'000;

}  // namespace

void RestartPolicy::record_failure(double served_ms, ApiSet suspects) {
  if (served_ms > kHealthyMs) {
    back_off_ms_ = 0;
    strikes_ = {};
  }
  back_off_ms_ = std::clamp(2 * back_off_ms_, kFirstBackOffMs, kMaxBackOffMs);
  for (size_t i = 0; i < strikes_.size(); ++i) {
    const ApiSet api = set_of(kGpuApis[i]);
    if ((suspects & api) != 0 && ++strikes_[i] >= kMostStrikes) shunned_ |= api;
  }
}

void RestartPolicy::record_recovery() {
  back_off_ms_ = 0;
  ++recoveries_;
}

double RestartPolicy::recovery_delay_ms(double served_ms) {
  if (served_ms > kLastRecoveryMs) recoveries_ = 0;
  return std::min(kFirstRecoveryMs * std::pow(kRecoveryGrowth, recoveries_), kLastRecoveryMs);
}

}  // namespace akin::protocol
