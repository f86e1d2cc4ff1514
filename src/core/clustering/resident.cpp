#include "src/core/clustering/resident.h"

namespace akin {
namespace {

using kernels::groups_for;
using kernels::kResidentTile;

constexpr size_t kCopyBytes = size_t{4} << 20;
/// Each thread stages so much of the points between pauses, in a few milliseconds.
constexpr size_t kLoadBytes = size_t{8} << 20;

}  // namespace

kernels::PointSet point_set(ExecutionContext& work, const Points& points, const Coder& coder) {
  return {points.metric(), static_cast<uint32_t>(points.size()), coder.centre(),
          [&work](size_t bytes) { return work.claim(bytes); }};
}

void load_points(ExecutionContext& work, const Points& points, kernels::ResidentPoints& device) {
  const size_t tile_bytes = sizeof(float) * kResidentTile * points.dims();
  const size_t most = groups_for(kLoadBytes * work.threads().size(), tile_bytes) * kResidentTile;
  for (size_t first = 0; first < points.size(); first += most, work.pause()) {
    const size_t count = std::min(most, points.size() - first);
    device.load(first, {points[first].data(), count * points.dims()}, work.threads());
  }
}

void in_copies(ExecutionContext& work, size_t count, size_t item_bytes,
               const std::function<void(size_t first, size_t size)>& copy) {
  const size_t most = groups_for(kCopyBytes, item_bytes);
  for (size_t first = 0; first < count; first += most, work.pause())
    copy(first, std::min(most, count - first));
}

void in_tiles(ExecutionContext& work, size_t count, size_t others, size_t dims, size_t& step_cost,
              const ExecutionContext::Range& step) {
  work.in_steps(groups_for(count, kResidentTile), kResidentTile * (others + 256) * (dims + 64),
                step_cost, [&](size_t first, size_t last) {
                  step(first * kResidentTile, std::min(count, last * kResidentTile));
                });
}

}  // namespace akin
