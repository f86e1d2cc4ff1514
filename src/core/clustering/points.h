// Vectors of one length under one metric.
//
// Bounds, trees and means work on a point's place: the vector itself, or under the cosine its unit
// vector, so that Euclidean distance between places orders pairs as the metric does. What they
// leave open is decided by the metric, on the vectors.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "kernels/cpu/cluster/nearest_two.h"
#include "src/core/dense/vector.h"
#include "src/core/execution_context.h"

namespace akin {

inline constexpr uint32_t kNoLabel = UINT32_MAX;
inline constexpr size_t kMaxPoints = INT32_MAX;

/// Such points gain nothing from codes, and are clustered on the host's processors.
inline bool has_few_dims(uint32_t dims) {
  return dims <= kernels::cpu::kFewDims;
}

class Points {
 public:
  /// `values` must outlive the points. Under the cosine, none may be zero.
  Points(ExecutionContext& work, Floats values, uint32_t dims, Metric metric);

  size_t size() const { return size_; }
  uint32_t dims() const { return dims_; }
  Metric metric() const { return metric_; }
  bool has_few_dims() const { return akin::has_few_dims(dims_); }

  Floats operator[](size_t i) const { return {values_ + i * dims_, dims_}; }

  /// It may lie in `buffer`.
  Floats place(size_t i, std::vector<float>& buffer) const {
    return factors_.empty() ? (*this)[i] : unit_vector(i, buffer);
  }

  void append_place(size_t i, std::vector<float>& places) const;

  float coordinate(size_t i, uint32_t dim) const {
    const float value = values_[i * dims_ + dim];
    return factors_.empty() ? value : static_cast<float>(value * factors_[i]);
  }

  /// Distances between places that differ by more than this order their pairs as the metric does.
  float fuzz() const { return metric_ == Metric::kCosine ? 2e-6F : 0; }

  /// Compares places element by element. Ties are broken by this, never by a row's position.
  int compare(size_t a, size_t b) const;

  void prefetch(size_t i) const;

 private:
  Floats unit_vector(size_t i, std::vector<float>& buffer) const;

  const float* values_;
  size_t size_;
  uint32_t dims_;
  Metric metric_;
  std::vector<double> factors_;
};

/// Sets a centroid from the sum of places of this total weight: their mean, or under the cosine its
/// unit vector. Where there is none, the centroid stays.
void set_mean(std::span<const double> sum, double weight, Metric metric, float* centroid);

/// In float64, with the same bits on every processor.
double squared_gap(Floats a, Floats b);

}  // namespace akin
