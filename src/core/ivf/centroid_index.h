// Finds a near centroid for each point at a cost that hardly depends on how many there are. It is a
// beam search of two levels: a point is compared with the means of groups of centroids, and then
// with the members of the nearest groups. Few centroids are simply all compared.
#pragma once

#include <optional>

#include "src/core/ivf/coded_points.h"

namespace akin {

/// So many groups nearly always hold a point's nearest centroid.
inline constexpr uint32_t kBeamWidth = 16;

/// A centroid that was found for a point. The default is farther than any.
struct Nearest {
  float score = INFINITY;  ///< the squared distance, up to a term that depends on the point alone
  uint32_t group = UINT32_MAX;
  uint32_t member = 0;

  auto operator<=>(const Nearest&) const = default;
};

/// `means` has a row for each group. A point visits the `width` nearest, and open(group) is called
/// once for the members of each that has visitors.
std::vector<Nearest> beam_search(const CentroidPanel& means, uint32_t width,
                                 const std::function<const CentroidPanel&(uint32_t)>& open,
                                 CodedPoints points, Picks picks);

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

  std::optional<CentroidPanel> top_;  // of the groups' means, or with no groups of the centroids
  std::vector<Group> groups_;
};

}  // namespace akin
