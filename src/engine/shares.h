// How work is divided among devices.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/stopwatch.h"

namespace akin::engine {

/// Kinds of work, each with its own unit: bytes of codes, cells of alignments, float64 terms.
enum class Work { kCodes, kCells, kTerms, kCount };

/// What any job on a GPU takes, in launches and copies.
inline constexpr double kGpuTripMs = 0.1;

/// What one thread of the host is assumed to do in a millisecond.
double thread_rate(Work kind);

/// How much of one kind of work a device does in a millisecond.
class Rate {
 public:
  /// What to assume until there are measurements, and again once they are old, so that a device
  /// that was slow for a while gets another try.
  double value(double assumed) const;
  void record(double work, double ms, double assumed);

 private:
  double measured_ = 0;
  kernels::Stopwatch age_;
};

struct Bidder {
  double rate;
  double capacity;  ///< the share of the data that it can hold
  bool is_gpu;
};

/// Shares that add up to one, and that end at about the same time. A much slower device gets only
/// what the others cannot hold, and so does a GPU if the job is too short to repay the trip.
std::vector<double> divide(std::span<const Bidder> bidders, double work);

/// Whose share holds an index's n-th segment. Any run of segments is divided about as the shares
/// are, and few change hands when the shares change a little or the index grows.
size_t owner_of(std::span<const double> shares, uint32_t segment);

}  // namespace akin::engine
