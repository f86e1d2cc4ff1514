// Comparing many points with many rows by Euclidean distance, for clustering.
//
// Both sides are quantised around one centre. The rows lie in the blocks of codes.h, where their
// terms describe the offset from that centre. A point is a record: its PointTerms, then its codes.
// Devices return bit masks, so the matrix of distances never exists, and the caller computes exact
// distances only for the pairs that the masks leave open. All distances here are squared.
#pragma once

#include <span>

#include "kernels/bound.h"

namespace akin::kernels {

struct PointTerms {
  float scale = 0;
  float error = 0;  ///< infinite for a point that no bound covers
  float norm = 0;   ///< of its offset from the centre
  int32_t code_sum = 0;
};

AKIN_PORTABLE size_t point_bytes(uint32_t dims) {
  return sizeof(PointTerms) + padded_dims(dims);
}

struct Interval {
  float low;
  float high;
};

/// Absolute slack for float32 squares that underflow.
inline constexpr float kSquareUnderflow = 1e-30F;

/// Bounds the product, not the distance as `bound` does. That is the tighter where centroids lie
/// nearer to each other than to their points, as they do in many dimensions.
AKIN_FORMULA Interval squared_distance(const PointTerms& point, const RowTerms& row,
                                       int32_t code_product) {
  const float squares = point.norm * point.norm + kSquareUnderflow + row.norm * row.norm;
  const float estimate = squares - static_cast<float>(code_product) * (2 * point.scale) * row.scale;
  const float slack = (2 * point.norm) * row.error + (2 * point.error) * row.code_norm +
                      (kRoundingSlack * squares + 2 * kSquareUnderflow);
  const float low = estimate - slack;
  const float high = estimate + slack;
  // A NaN bounds nothing.
  const Interval interval = {low > 0 ? low : 0, high < INFINITY ? high : INFINITY};
  return interval;
}

/// Rows in a device's memory.
struct Panel {
  const std::byte* blocks = nullptr;
  uint32_t rows = 0;  ///< at least one
};

/// Of one point. Its candidates are the rows whose lower bound is at most the ceiling.
struct Shortlist {
  float floor = INFINITY;    ///< the least lower bound
  float ceiling = INFINITY;  ///< the least upper bound
  float rest = INFINITY;     ///< the least lower bound of the rows that are not candidates

  bool operator==(const Shortlist&) const = default;
};

/// Finds the rows that may be each point's nearest.
struct ShortlistJob {
  uint32_t dims = 0;
  Panel panel;
  const std::byte* points = nullptr;  ///< in the device's memory
  std::span<const uint32_t> picks;    ///< the points to compare; at least one
  std::span<Shortlist> shortlists;    ///< out: [pick]
  std::span<RowMask> candidates;      ///< out: [pick][block]
};

struct Contacts {
  RowMask possible = 0;  ///< the lower bound is within the row's reach
  RowMask certain = 0;   ///< the upper bound is within the job's

  bool operator==(const Contacts&) const = default;
};

/// Finds the pairs that may lie within a distance.
struct ContactJob {
  uint32_t dims = 0;
  Panel panel;
  std::span<const uint32_t> blocks;  ///< those of the panel to compare; at least one
  std::span<const float> reaches;    ///< [position in `blocks`][row of the block]
  float certain_reach = 0;
  std::span<const std::byte> points;  ///< in the host's memory; at least one
  std::span<Contacts> contacts;       ///< out: [position in `blocks`][point]

  size_t point_count() const { return points.size() / point_bytes(dims); }
};

}  // namespace akin::kernels
