#include "src/protocol/restart_policy.h"

#include <gtest/gtest.h>

namespace akin::protocol {
namespace {

constexpr ApiSet kCuda = set_of(Api::kCuda);
constexpr ApiSet kHip = set_of(Api::kHip);

TEST(RestartPolicy, ShunsOnlyAModuleThatKeepsFailing) {
  RestartPolicy policy;
  for (const ApiSet suspects : {kHip, kCuda, kHip, ApiSet{0}}) policy.record_failure(0, suspects);
  EXPECT_EQ(policy.shunned(), 0);
  policy.record_failure(9000, kHip);
  EXPECT_EQ(policy.shunned(), kHip);

  // A healthy engine clears the strikes, but brings back no module.
  for (const double served_ms : {60'000, 0, 60'000, 0}) policy.record_failure(served_ms, kCuda);
  EXPECT_EQ(policy.shunned(), kHip);
}

TEST(RestartPolicy, BacksOffUpToTwoSeconds) {
  RestartPolicy policy;
  for (const long expected : {50, 100, 200, 400, 800, 1600, 2000, 2000}) {
    policy.record_failure(0, 0);
    EXPECT_EQ(policy.back_off_ms(), expected);
  }
  policy.record_failure(60'000, 0);
  EXPECT_EQ(policy.back_off_ms(), 50);
}

TEST(RestartPolicy, RecoversEverMoreSeldomFromADeviceThatKeepsBeingLost) {
  RestartPolicy policy;
  for (const double seconds : {1, 8, 64, 512, 3600, 3600}) {
    EXPECT_EQ(policy.recovery_delay_ms(60'000), 1000 * seconds);
    policy.record_recovery();
  }
  EXPECT_EQ(policy.shunned(), 0);
  EXPECT_EQ(policy.recovery_delay_ms(4'000'000), 1000);
}

}  // namespace
}  // namespace akin::protocol
