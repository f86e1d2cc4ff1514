// Greedy k-means++ on a weighted sample, in rounds. A round draws many candidates by squared
// distance, finds in one product the points that each would capture, and then picks the best of
// them one after another.
#pragma once

#include "src/core/clustering/coder.h"
#include "src/core/clustering/kd_tree.h"
#include "src/core/clustering/sample.h"

namespace akin {

struct Seeds {
  std::vector<float> centroids;
  double inertia = 0;          ///< of the sample, with its weights
  double farthest_square = 0;  ///< from a point of the sample to its nearest seed
};

class Seeder {
 public:
  /// The coder is for points of many dimensions, as is `resident` if a device holds them.
  Seeder(ExecutionContext& work, const Points& points, const Coder* coder,
         kernels::ResidentKMeans* resident, std::span<const Drawn> sample);

  /// Of a round.
  static uint32_t most_candidates(size_t k);

  /// The sample has at least k places.
  Seeds choose(size_t k, Random& random);

 private:
  using Capture = kernels::Capture;
  using Captures = std::vector<Capture>;

  std::vector<uint32_t> draw(Random& random, size_t count, bool by_weight_alone) const;
  std::vector<Captures> capture_by_tree(std::span<const uint32_t> candidates) const;
  std::vector<Captures> capture_on_device(std::span<const uint32_t> candidates);
  std::vector<Captures> capture_by_codes(std::span<const uint32_t> candidates) const;
  std::vector<std::pair<uint32_t, Capture>> confirm(size_t block,
                                                    std::span<const kernels::Contacts> contacts,
                                                    Floats places) const;
  void pick(std::span<const uint32_t> candidates, const std::vector<Captures>& captures,
            size_t wanted, std::vector<uint32_t>& seeds);

  ExecutionContext& work_;
  const Points& points_;
  const Coder* coder_;
  kernels::ResidentKMeans* resident_;
  size_t step_cost_ = ExecutionContext::kFirstStepCost;  // on that device
  std::vector<uint32_t> members_;
  std::vector<double> weights_;
  std::vector<double> squares_;  // to the nearest seed
  std::optional<KdTree> tree_;
  PlacedPanel panel_;
};

}  // namespace akin
