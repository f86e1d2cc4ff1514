// A sum of vectors, with no rounding. It is therefore the same in any order, and a
// vector that leaves can be subtracted.
//
// A sum is kept in the planes of kernels/sum_planes.h. Only the planes that the
// values reach exist, which for most data is one or two.
#pragma once

#include <vector>

#include "src/core/dense/vector.h"

namespace akin {

/// Holds up to kMaxPoints vectors.
struct ExactSum {
  int64_t count = 0;
  std::vector<std::vector<int64_t>> planes;

  /// `sign` is 1 or -1.
  void add(Floats values, int sign, std::vector<float>& buffer);
  void add(const ExactSum& other);

  /// Rounded to float64.
  void total(std::span<double> sums) const;

  static void fields(auto& self, auto& visit) { visit(self.count, self.planes); }
};

}  // namespace akin
