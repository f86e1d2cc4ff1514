#include "src/core/ivf/centroid_index.h"

#include <algorithm>

#include "src/core/ivf/regions.h"

namespace akin {
namespace {

/// Up to here, the beam would open most groups anyway.
constexpr size_t kMostFlatCentroids = 1024;
/// The points of a batch share each group's block, and stay in the second-level cache meanwhile.
constexpr size_t kBatchBytes = size_t{512} << 10;
constexpr size_t kMostBatchPoints = 2048;

}  // namespace

std::vector<Nearest> beam_search(const CentroidPanel& means, uint32_t width,
                                 const std::function<const CentroidPanel&(uint32_t)>& open,
                                 CodedPoints points, Picks picks) {
  width = std::min(width, means.size());
  std::vector<kernels::Key> found(picks.size() * width);
  means.find_nearest(points, picks, width, found.data());
  std::vector<uint32_t> positions(found.size());
  std::vector<uint32_t> opened(found.size());
  for (size_t i = 0, at = 0; i < picks.size(); ++i) {
    for (uint32_t rank = 0; rank < width; ++rank, ++at) {
      positions[at] = i;
      opened[at] = kernels::key_row(found[at]);
    }
  }

  const Members visitors(positions, opened, means.size());
  std::vector<Nearest> best(picks.size());
  std::vector<uint32_t> own;
  for (uint32_t group = 0; group < means.size(); ++group) {
    const Picks visiting = visitors[group];
    if (visiting.empty()) continue;
    own.resize(visiting.size());
    std::ranges::transform(visiting, own.begin(), [picks](uint32_t i) { return picks[i]; });
    open(group).find_nearest(points, own, 1, found.data());
    for (size_t at = 0; at < visiting.size(); ++at) {
      const Nearest member{kernels::key_bound(found[at]), group, kernels::key_row(found[at])};
      best[visiting[at]] = std::min(best[visiting[at]], member);
    }
  }
  return best;
}

CentroidIndex::CentroidIndex(ExecutionContext& work, const Centroids& centroids) {
  if (centroids.size() <= kMostFlatCentroids) {
    top_.emplace(centroids);
    return;
  }
  const CentroidGroups groups = group_centroids(work, centroids);
  std::vector<uint32_t> used;
  for (uint32_t group = 0; group < groups.members.size(); ++group) {
    const Picks members = groups.members[group];
    if (members.empty()) continue;
    work.pause();
    used.push_back(group);
    groups_.push_back({{centroids.points(), members}, {members.begin(), members.end()}});
  }
  top_.emplace(groups.means.points(), used);
}

std::vector<uint32_t> CentroidIndex::label(ExecutionContext& work, CodedPoints points,
                                           Picks picks) const {
  if (groups_.empty()) return top_->label(work, points, picks);
  std::vector<uint32_t> labels(picks.size());
  const size_t batch = std::min(kBatchBytes / kernels::point_bytes(points.dims), kMostBatchPoints);
  work.in_parallel(picks.size(), batch, [&](size_t first, size_t last) {
    const auto open = [this](uint32_t group) -> auto& { return groups_[group].panel; };
    for (const Nearest& found :
         beam_search(*top_, kBeamWidth, open, points, picks.subspan(first, last - first)))
      labels[first++] = groups_[found.group].members[found.member];
  });
  return labels;
}

}  // namespace akin
