// Greedy k-means++ on a weighted sample, in rounds. A round draws many candidates by squared
// distance, finds in one product the points that each would capture, and then picks the best of
// them one after another.
#pragma once

#include "src/core/clustering/coder.h"
#include "src/core/clustering/sample.h"

namespace akin {

struct Seeds {
  std::vector<uint32_t> points;
  double inertia = 0;          ///< of the sample, with its weights
  double farthest_square = 0;  ///< from a point of the sample to its nearest seed
};

/// The sample has at least k places. The coder is for points of many dimensions.
Seeds choose_seeds(Workplace& work, const Points& points, const Coder* coder,
                   std::span<const Drawn> sample, size_t k, uint64_t seed);

}  // namespace akin
