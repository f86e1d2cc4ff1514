// The steps of k-means on a device that holds the points, the centroids and the sums. A step is one
// round trip, unless it is long enough to be sliced, and the centroids travel only on demand.
#pragma once

#include "src/core/clustering/lloyd_steps.h"

namespace akin {

class ResidentSteps final : public LloydSteps {
 public:
  /// The device's job has its points loaded.
  ResidentSteps(ExecutionContext& work, const Points& points, kernels::ResidentKMeans& device,
                size_t k);

  std::vector<float>& centroids() override;
  size_t assign() override;
  const kernels::Means& update() override;
  std::vector<Drawn> farthest(size_t count, double square) override;
  std::vector<uint32_t> take_labels() override;

 private:
  ExecutionContext& work_;
  const Points& points_;
  kernels::ResidentKMeans& device_;
  size_t k_;
  size_t step_cost_ = ExecutionContext::kFirstStepCost;
  std::vector<float> centroids_;
  // Which are the current centroids: the host's, or the device's centroids or means.
  enum class Current { kOnHost, kAssigned, kMeans } current_ = Current::kOnHost;
};

}  // namespace akin
