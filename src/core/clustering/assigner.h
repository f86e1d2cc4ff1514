// Keeps each point with its nearest centroid as the centroids move, and keeps the clusters' sums.
//
// As in Hamerly's algorithm, a point whose bounds survive the move is not looked at. One whose
// bounds rule out all but the centroids that moved most is compared with those alone.
#pragma once

#include "src/core/clustering/codebook.h"
#include "src/core/clustering/exact_sum.h"
#include "src/core/clustering/lloyd_steps.h"

namespace akin {

class Assigner final : public LloydSteps {
 public:
  /// The coder is for points of many dimensions.
  Assigner(ExecutionContext& work, const Points& points, const Coder* coder);

  std::vector<float>& centroids() override { return centroids_; }
  size_t assign() override;
  const kernels::Means& update() override;
  std::vector<Drawn> farthest(size_t count, double square) override;
  std::vector<uint32_t> take_labels() override { return std::move(counted_); }

 private:
  struct Drift;
  struct Picks {
    std::vector<uint32_t> against_all;
    std::vector<uint32_t> against_movers;
  };

  Drift drift_from(const Codebook& before) const;
  Picks loosen_bounds(size_t first, size_t count, const Drift& drift);
  const std::byte* records_of(size_t batch, size_t count);
  size_t count_moves(size_t first, const Picks& picks);

  ExecutionContext& work_;
  const Points& points_;
  const Coder* coder_;
  size_t batch_points_;
  std::vector<float> centroids_;
  std::unique_ptr<Codebook> book_;  // of the last assignment
  std::vector<Standing> standings_;
  std::vector<uint32_t> counted_;  // the cluster in whose sum each point is
  std::vector<ExactSum> sums_;     // of the places in each cluster
  kernels::Means means_;
  // The records of each batch, as far as memory allows. The others are made again for each pass.
  std::vector<kernels::DeviceBytes> resident_;
  kernels::DeviceBytes streamed_;
  std::vector<std::byte> records_;
};

}  // namespace akin
