// Finds a near centroid for each point at a cost that hardly depends on how many there are. It is a
// beam search of two levels: a point is compared with the means of groups of centroids, and then
// with the members of the nearest groups. Few centroids are simply all compared.
#pragma once

#include <optional>

#include "src/core/ivf/coded_points.h"

namespace akin {

class CentroidIndex {
 public:
  /// It copies the centroids, of which there is at least one.
  CentroidIndex(ExecutionContext& work, const Centroids& centroids);

  /// The centroid of each pick, which does not depend on the other picks.
  std::vector<uint32_t> label(ExecutionContext& work, CodedPoints points, Picks picks) const;

 private:
  struct Group {
    CentroidPanel panel;
    std::vector<uint32_t> members;
  };

  void label_batch(CodedPoints points, Picks picks, uint32_t* labels) const;

  std::optional<CentroidPanel> top_;  // of the groups' means, or with no groups of the centroids
  std::vector<Group> groups_;
};

}  // namespace akin
