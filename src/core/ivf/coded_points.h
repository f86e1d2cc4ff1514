// Points as the int8 records of kernels/points.h, all around one centre. Rows and their centroids
// alike take this form while cells are made, so one k-means clusters both.
#pragma once

#include <vector>

#include "kernels/key.h"
#include "kernels/points.h"
#include "src/core/dense/vector.h"
#include "src/core/dense/vector_segment.h"
#include "src/core/execution_context.h"

namespace akin {

/// The positions of some points.
using Picks = std::span<const uint32_t>;

struct CodedPoints {
  uint32_t dims;
  const std::byte* records;

  const std::byte* record(size_t i) const { return records + i * kernels::point_bytes(dims); }
  const kernels::PointTerms& terms(size_t i) const {
    return *reinterpret_cast<const kernels::PointTerms*>(record(i));
  }
  /// They are padded.
  std::span<const int8_t> codes(size_t i) const {
    return {reinterpret_cast<const int8_t*>(record(i) + sizeof(kernels::PointTerms)),
            kernels::padded_dims(dims)};
  }

  /// Adds `weight` times the point's offset from the centre.
  void add_to(float* sum, size_t i, float weight = 1) const;
};

/// Positions sorted by their labels, with a counting sort.
class Members {
 public:
  /// labels[i] is that of picks[i], and is less than `count`.
  Members(Picks picks, std::span<const uint32_t> labels, size_t count);

  size_t size() const { return starts_.size() - 1; }
  size_t total() const { return picks_.size(); }
  /// In the order of the picks.
  Picks operator[](size_t label) const {
    return Picks(picks_).subspan(starts_[label], starts_[label + 1] - starts_[label]);
  }

 private:
  std::vector<uint32_t> picks_;
  std::vector<uint32_t> starts_;
};

class Centroids {
 public:
  /// They start at the centre.
  explicit Centroids(uint32_t dims, size_t count = 0)
      : dims_(dims), records_(count * kernels::point_bytes(dims)) {}

  size_t size() const { return records_.size() / kernels::point_bytes(dims_); }
  CodedPoints points() const { return {dims_, records_.data()}; }

  void reserve(size_t count) { records_.reserve(count * kernels::point_bytes(dims_)); }
  void append(CodedPoints points, size_t i);
  void append(const Centroids& others);

  /// Moves each centroid to the mean of its members. One that has none stays. For a running
  /// mean, `weights` has how many points each is already the mean of, and is kept up.
  void move_to_means(ExecutionContext& work, CodedPoints points, const Members& members,
                     std::span<uint32_t> weights = {});

 private:
  uint32_t dims_;
  std::vector<std::byte> records_;
};

/// Some centroids in blocks, ready to be compared with many points.
class CentroidPanel {
 public:
  /// There is at least one pick.
  CentroidPanel(CodedPoints centroids, Picks picks);
  explicit CentroidPanel(const Centroids& centroids);
  explicit CentroidPanel(std::span<const Record> centroids);

  uint32_t size() const { return size_; }

  /// Writes the `count` nearest for each pick, as kernels::cpu::find_nearest_rows does.
  void find_nearest(CodedPoints points, Picks picks, uint32_t count, kernels::Key* nearest) const;

  /// The nearest for each pick, on all threads.
  std::vector<uint32_t> label(ExecutionContext& work, CodedPoints points, Picks picks) const;

  /// How many picks make a task for a thread, if each is compared with so many centroids.
  static size_t grain(uint32_t dims, size_t centroids);

 private:
  CentroidPanel(uint32_t dims, uint32_t size);

  uint32_t size_;
  std::vector<std::byte> blocks_;
};

/// The numbers from 0 up to `count`.
std::vector<uint32_t> all_picks(size_t count);

/// `count` of the picks, or all if there are no more, in their order.
std::vector<uint32_t> sample_picks(Picks picks, size_t count);

}  // namespace akin
