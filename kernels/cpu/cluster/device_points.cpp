// How the CPU device spreads the work of clustering and of distance matrices over its threads.

#include <algorithm>

#include "kernels/cpu/cluster/distances.h"
#include "kernels/cpu/cluster/points.h"
#include "kernels/cpu/device.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/sums.h"

namespace akin::kernels::cpu {
namespace {

constexpr size_t kTaskPicks = 192;
/// A task's columns, in float64, stay in the second-level cache.
constexpr size_t kTaskColumnBytes = size_t{512} << 10;
constexpr size_t kTaskRowBytes = size_t{2} << 20;
constexpr size_t kMaxTaskSide = 512;

}  // namespace

void CpuDevice::shortlist(const ShortlistJob& job) {
  pool_->run(groups_for(job.picks.size(), kTaskPicks), [&](size_t task, size_t /*thread*/) {
    shortlist_picks(job, task * kTaskPicks, std::min(job.picks.size(), (task + 1) * kTaskPicks));
  });
}

void CpuDevice::find_contacts(const ContactJob& job) {
  pool_->run(job.blocks.size(),
             [&](size_t task, size_t /*thread*/) { find_block_contacts(job, task); });
}

void CpuDevice::measure(const DistanceJob& job) {
  const auto side = [&job](size_t bytes) {
    return std::clamp<size_t>(bytes / sizeof(double) / job.dims / 16 * 16, 16, kMaxTaskSide);
  };
  const size_t rows = side(kTaskRowBytes);
  const size_t columns = side(kTaskColumnBytes);
  const size_t across = groups_for(job.columns(), columns);
  pool_->run(groups_for(job.rows(), rows) * across, [&](size_t task, size_t /*thread*/) {
    const size_t row = task / across * rows;
    const size_t column = task % across * columns;
    measure_tile(
        {job.metric, job.dims,
         job.a.subspan(row * job.dims, std::min(rows, job.rows() - row) * job.dims),
         job.b.subspan(column * job.dims, std::min(columns, job.columns() - column) * job.dims),
         job.cells + row * job.stride + column, job.stride});
  });
}

void CpuDevice::normalise(uint32_t dims, std::span<float> vectors) {
  for (float* vector = vectors.data(); vector != vectors.data() + vectors.size(); vector += dims) {
    scale(vector, dims, unit_factor(float64_sums().dot(vector, vector, dims)), vector);
  }
}

}  // namespace akin::kernels::cpu
