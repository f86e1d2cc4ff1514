// The coarse form of a vector: its coordinates on the leading axes of a principal component
// analysis (PCA) and the length of the rest, all rotated at random so that they quantise evenly.
//
// Take a matrix M of norm at most 1 whose columns each sum to zero, and the unit vector h that has
// equal values. The form of r is M r + h sqrt(|r|^2 - |M r|^2). Two forms are never farther apart
// than their vectors, and their product is never less. That holds however M was rounded.
#pragma once

#include <vector>

#include "src/core/segment/row.h"

namespace akin {

/// Each query reads a row of the matrix for each, and more would rule out few more rows.
inline constexpr uint32_t kMaxCoarseDims = 384;

/// A view of stored bytes, which are aligned to four.
class Projection {
 public:
  Projection(const std::byte* bytes, uint32_t dims, uint32_t coarse_dims)
      : bytes_(bytes), dims_(dims), coarse_dims_(coarse_dims) {}

  /// The origin, the centre, the size of one unit of the matrix, and the matrix in 16 bits.
  static size_t bytes_for(uint32_t dims, uint32_t coarse_dims);
  /// The bytes for a matrix of float32 rows, which is rounded. The centre is zero.
  static std::vector<std::byte> store(Floats origin, Floats matrix);

  uint32_t coarse_dims() const { return coarse_dims_; }
  /// A row's form is that of its offset from here.
  Floats origin() const { return {reinterpret_cast<const float*>(bytes_), dims_}; }
  /// The forms are quantised around this.
  Floats centre() const { return {origin().data() + dims_, coarse_dims_}; }

  /// Writes the form of each vector's offset from `from`, and how far rounding moved that offset.
  void project(Floats vectors, Floats from, float* forms, float* errors) const;

  /// The mean share of a row's squared offset that the axes leave out.
  double rest_share(Floats rows) const;

 private:
  const std::byte* bytes_;
  uint32_t dims_;
  uint32_t coarse_dims_;
};

}  // namespace akin
