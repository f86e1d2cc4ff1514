// Clustering whose points stay in a device's memory, as float32 and as int8 codes.
//
// Products of the codes rule out most pairs, and the device decides the rest by the metric, in
// float64 and in the order of cpu/sums.h. What it returns is therefore exact.
//
// Each call finishes its work before it returns, so the caller slices a job by the ranges that it
// passes. Ranges of points start at multiples of kResidentTile. A point's place is the vector
// itself, or under the cosine its unit vector.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/metric.h"

namespace akin::kernels {

namespace cpu {
class ThreadPool;
}

inline constexpr uint32_t kResidentTile = 128;

struct PointSet {
  Metric metric = Metric::kL2;
  uint32_t count = 0;
  std::span<const float> centre;  ///< that places are quantised around; it gives the dimensions
  /// Asked once, for all the device's memory that the job keeps.
  std::function<bool(size_t bytes)> claim;
};

class ResidentPoints {
 public:
  virtual ~ResidentPoints() = default;

  /// All points are loaded before any other call. Under the cosine, none may be zero.
  virtual void load(size_t first, std::span<const float> vectors, cpu::ThreadPool& threads) = 0;
};

struct KMeansPlan {
  PointSet points;  ///< under L2 or the cosine
  /// Distances between places that differ by more than this order their pairs as the metric does.
  float fuzz = 0;
  uint32_t k = 1;
  uint32_t most_members = 0;  ///< of a sample to seed from
  uint32_t most_candidates = 0;
};

/// A member of the sample that is nearer to a candidate than to any seed.
struct Capture {
  uint32_t member;
  double square;  ///< of the distance between their places

  bool operator==(const Capture&) const = default;
};

/// At least a squared distance, in float32.
AKIN_PORTABLE float reach_of(double square) {
  return static_cast<float>(square * (1 + 0x1p-22));
}

/// One round of k-means++, for a range of the sample's members.
struct CaptureJob {
  std::span<const uint32_t> candidates;  ///< points; at least one
  std::span<const double> squares;       ///< from each member of the sample to its nearest seed
  size_t first = 0;
  size_t last = 0;
  std::span<std::vector<Capture>> captures;  ///< appended to, for each candidate, by member
};

/// Where the clusters' means lie, for each cluster.
struct Means {
  std::vector<uint32_t> sizes;
  std::vector<double> squared_shifts;  ///< from its centroid
  std::vector<double> squared_gaps;  ///< from the mean of the next label, or the last from label 0

  bool operator==(const Means&) const = default;
};

class ResidentKMeans : public virtual ResidentPoints {
 public:
  virtual void set_sample(std::span<const uint32_t> members) = 0;
  virtual void capture(const CaptureJob& job, cpu::ThreadPool& threads) = 0;

  /// Puts each point of the range with its nearest centroid, the first of equals, and returns how
  /// many changed cluster. A pass covers all points in order. Its first call takes the means for
  /// the centroids, and its last computes the new means.
  virtual size_t assign(size_t first, size_t last) = 0;
  virtual const Means& means() const = 0;

  // These copy whole vectors, from the label `first` on. Under the cosine a mean is a unit vector.
  // A cluster that has no mean keeps its centroid for one.
  virtual void write_means(size_t first, std::span<const float> values) = 0;
  virtual void read_means(size_t first, std::span<float> values) = 0;
  virtual void read_centroids(size_t first, std::span<float> values) = 0;

  virtual void read_labels(size_t first, std::span<uint32_t> labels) = 0;
  /// The squared distances from points' places to their centroids'.
  virtual void read_squares(size_t first, std::span<double> squares) = 0;
};

struct DbscanPlan {
  PointSet points;
  double eps = 0;
  float reach = 0;  ///< no neighbours' places have a greater squared Euclidean distance
  uint32_t min_points = 1;
};

struct PointPair {
  uint32_t a;
  uint32_t b;
};

class ResidentDbscan : public virtual ResidentPoints {
 public:
  /// Compares each point of the range with all before it. Neighbours that are both core points by
  /// then are joined, and other neighbours are kept. Returns how many pairs are kept so far.
  virtual size_t link(size_t first, size_t last) = 0;

  /// For each point, its neighbours but itself, of which a core point's may not all be counted; and
  /// an earlier point that it is joined to, or else itself.
  virtual void read_links(size_t first, std::span<uint32_t> counts, std::span<uint32_t> links) = 0;
  virtual void read_kept(size_t first, std::span<PointPair> pairs) = 0;
};

}  // namespace akin::kernels
