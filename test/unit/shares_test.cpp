// How work is divided among devices.

#include "src/engine/shares.h"

#include <gtest/gtest.h>

#include <cmath>

namespace akin::engine {
namespace {

/// In percent.
std::vector<long> shares_of(const std::vector<Bidder>& bidders, double work = 1e6) {
  std::vector<long> percents;
  for (const double share : divide(bidders, work)) percents.push_back(std::lround(100 * share));
  return percents;
}

using Percents = std::vector<long>;

TEST(Shares, FollowTheRates) {
  EXPECT_EQ(shares_of({{300, 1, true}, {100, 1, false}}), (Percents{75, 25}));
  EXPECT_EQ(shares_of({{900, 1, true}, {900, 1, true}, {100, 1, false}}), (Percents{50, 50, 0}));
  EXPECT_EQ(shares_of({{10, 1, true}, {100, 1, false}}), (Percents{0, 100}));
}

TEST(Shares, GiveSlowDevicesWhatFastOnesCannotHold) {
  EXPECT_EQ(shares_of({{900, 0.2, true}, {900, 0.5, true}, {10, 1, false}}),
            (Percents{20, 50, 30}));
  EXPECT_EQ(shares_of({{900, 0.1, true}, {10, 0.3, false}}), (Percents{25, 75}));
  EXPECT_EQ(shares_of({{10, 0, false}, {900, 0, true}}), (Percents{0, 100}));
}

TEST(Shares, KeepShortJobsOnTheCpu) {
  EXPECT_EQ(shares_of({{2000, 1, true}, {100, 1, false}}, 5), (Percents{0, 100}));
}

TEST(Shares, DivideAnyRunOfSegments) {
  const std::vector shares{0.5, 0.0, 0.3, 0.2};
  for (const uint32_t first : {0, 17, 5000}) {
    std::vector<int> counts(shares.size());
    for (uint32_t segment = first; segment < first + 50; ++segment)
      ++counts[owner_of(shares, segment)];
    for (size_t i = 0; i < shares.size(); ++i)
      EXPECT_NEAR(counts[i], 50 * shares[i], shares[i] == 0 ? 0 : 2);
  }
}

TEST(Rate, LearnsOnlyFromJobsThatTell) {
  Rate rate;
  rate.record(1, 0.5, 100);
  EXPECT_EQ(rate.value(100), 100);
  for (int job = 0; job < 20; ++job) rate.record(50, 5, 100);
  EXPECT_NEAR(rate.value(100), 10, 0.01);
}

}  // namespace
}  // namespace akin::engine
