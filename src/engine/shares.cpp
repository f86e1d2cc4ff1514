#include "src/engine/shares.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace akin::engine {
namespace {

constexpr double kStaleMs = 60'000;
/// A shorter job mostly measures the trip.
constexpr double kTellingMs = 1;
constexpr double kMuchSlower = 4;

/// Gives out what is left in proportion to the rates, as far as the members have room.
void fill(std::span<const Bidder> bidders, std::vector<size_t> members, std::vector<double>& shares,
          double& left) {
  std::ranges::sort(members, {}, [&](size_t i) { return bidders[i].capacity / bidders[i].rate; });
  double rates = 0;
  for (const size_t i : members) rates += bidders[i].rate;
  for (const size_t i : members) {
    shares[i] =
        std::min(bidders[i].capacity, i == members.back() ? left : left * bidders[i].rate / rates);
    left -= shares[i];
    rates -= bidders[i].rate;
  }
}

}  // namespace

double thread_rate(Work kind) {
  constexpr double kRates[] = {1e7, 5e7, 2e7};
  return kRates[static_cast<size_t>(kind)];
}

double Rate::value(double assumed) const {
  return measured_ > 0 && age_.ms() < kStaleMs ? measured_ : assumed;
}

void Rate::record(double work, double ms, double assumed) {
  const double before = value(assumed);
  if (work <= 0 || (ms < kTellingMs && work <= before * ms)) return;
  measured_ = std::sqrt(before * work / std::max(ms, 1e-3));
  age_ = {};
}

std::vector<double> divide(std::span<const Bidder> bidders, double work) {
  const auto ms_on = [work](const Bidder& bidder) {
    return work / bidder.rate + (bidder.is_gpu ? kGpuTripMs : 0);
  };
  const auto fastest = std::ranges::min_element(bidders, {}, ms_on);
  std::vector<size_t> fast;
  std::vector<size_t> slow;
  for (size_t i = 0; i < bidders.size(); ++i) {
    const bool helps =
        ms_on(*fastest) > 2 * kGpuTripMs && ms_on(bidders[i]) < kMuchSlower * ms_on(*fastest);
    (helps || &bidders[i] == &*fastest ? fast : slow).push_back(i);
  }

  std::vector<double> shares(bidders.size());
  double left = 1;
  fill(bidders, fast, shares, left);
  fill(bidders, slow, shares, left);
  if (left == 1) shares[fastest - bidders.begin()] = 1;
  for (double& share : shares) share /= left == 1 ? 1 : 1 - left;
  return shares;
}

size_t owner_of(std::span<const double> shares, uint32_t segment) {
  // The multiples of the golden ratio fall the most evenly of all.
  double place = std::fmod(segment * std::numbers::phi, 1);
  const size_t largest = std::ranges::max_element(shares) - shares.begin();
  for (size_t i = 0; i < shares.size(); ++i) {
    place -= shares[i];
    if (place < 0) return i;
  }
  return largest;
}

}  // namespace akin::engine
