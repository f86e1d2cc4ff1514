// Centroids, ready to tell each point which is its nearest: exactly, and the first of equals.
//
// A device's bounds leave a few candidates, float32 sums separate most of those, and the metric
// itself decides the rest. Points of few dimensions skip the device, and start with float32.
#pragma once

#include "src/core/clustering/coder.h"

namespace akin {

/// A point's nearest centroid, with bounds on distances between places.
struct Standing {
  uint32_t label = kNoLabel;
  float upper = INFINITY;  ///< to that centroid
  float lower = 0;         ///< to any other
};

/// Points are encoded and classified in batches of this many, whose records take 8 MB.
inline size_t points_in_a_batch(uint32_t dims) {
  return (size_t{8} << 20) / kernels::point_bytes(dims);
}

class Codebook {
 public:
  /// Some of the centroids, or all.
  struct Selection {
    std::vector<uint32_t> labels;
    std::vector<float> places;  ///< with few dimensions
    PlacedPanel panel;          ///< with more
  };

  /// Consecutive points, with their records in the device's memory if they have many dimensions.
  struct Batch {
    const Points& points;
    size_t first;
    const std::byte* records;
    std::span<Standing> standings;
  };

  /// The metric is L2 or the cosine. A coder, which must outlive the codebook, is made if none is
  /// given.
  Codebook(ExecutionContext& work, std::vector<float> centroids, uint32_t dims, Metric metric,
           const Coder* coder = nullptr);
  Codebook(const Codebook&) = delete;
  Codebook& operator=(const Codebook&) = delete;

  /// About the most memory that k centroids take, with the standings of so many points.
  static uint64_t working_bytes(uint64_t k, uint32_t dims, uint64_t points, size_t threads);

  size_t size() const { return places_.size(); }
  Floats values() const { return values_; }
  Floats place(size_t label) const { return places_[label]; }

  const Selection& all() const { return all_; }
  /// `labels` ascend.
  Selection select(std::vector<uint32_t> labels) const;

  /// Sets the standings of the picks, which count from the batch's first point. Unless the rivals
  /// are all the centroids, a pick's own must be known to beat the others, and its lower bound is
  /// taken to be for those.
  void classify(const Batch& batch, std::span<const uint32_t> picks, const Selection& rivals) const;

  /// Each point's nearest centroid.
  std::vector<uint32_t> label(const Points& points) const;

  /// For each centroid, a lower bound on the distance to the next.
  std::vector<float> gaps() const;

  /// An upper bound on the distance from a place to a centroid's.
  float upper_bound(Floats place, uint32_t label) const;

 private:
  class Judge;
  struct Undecided;

  std::vector<Standing> rank(const Points& points) const;
  void classify_by_lanes(const Batch& batch, std::span<const uint32_t> picks,
                         const Selection& rivals, Undecided& undecided) const;
  void classify_by_codes(const Batch& batch, std::span<const uint32_t> picks,
                         const Selection& rivals, Undecided& undecided) const;

  ExecutionContext& work_;
  Metric metric_;
  std::vector<float> values_;
  std::vector<float> unit_vectors_;  // under the cosine
  Points places_;
  std::optional<Coder> own_coder_;
  const Coder* coder_;
  Selection all_;
};

}  // namespace akin
