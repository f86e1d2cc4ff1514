// The kernels of kernels/points.h. A team multiplies 32 points with a block of rows, and reduces
// the bounds while they are in registers.
#pragma once

#include "kernels/gpu/simt/product.cuh"

namespace akin::kernels::gpu {

/// Calls visit(position, terms, sums) for each of the thread's four points. Past
/// the last point, that one is repeated under a position that does not exist.
template <class Visit>
__device__ void multiply_points(const PointsArguments& job, const std::byte* block, Visit visit) {
  const uint32_t first = blockIdx.x * kGroupPoints + threadIdx.x / kTeamThreads * kTileQueries;
  if (first - first % kWaveLanes >= job.count) return;
  const int* codes[kShareQueries];
#pragma unroll
  for (unsigned i = 0; i < kShareQueries; ++i) {
    const uint32_t position =
        first + share_query(i) < job.count ? first + share_query(i) : job.count - 1;
    const uint32_t point = job.picks != nullptr ? job.picks[position] : position;
    codes[i] = reinterpret_cast<const int*>(job.points + point * point_bytes(job.dims) +
                                            sizeof(PointTerms));
  }
  const Share share = multiply(block, job.dims, codes);
#pragma unroll
  for (unsigned i = 0; i < kShareQueries; ++i) {
    visit(first + share_query(i), reinterpret_cast<const PointTerms*>(codes[i])[-1], share.sums[i]);
  }
}

__device__ inline RowMask mask_of_quad(RowMask mask) {
  const auto either = [](unsigned a, unsigned b) { return a | b; };
  const RowMask low = over_quad(static_cast<unsigned>(mask), either);
  return RowMask{over_quad(static_cast<unsigned>(mask >> 32), either)} << 32 | low;
}

/// Lowers `least` to the quad's least value. Bounds are never negative, so their bits sort alike.
__device__ inline void lower_to(float* least, float value, bool wanted) {
  const unsigned bits =
      over_quad(__float_as_uint(value), [](unsigned a, unsigned b) { return a < b ? a : b; });
  if (wanted) atomicMin(reinterpret_cast<unsigned*>(least), bits);
}

template <bool kFirstPass>
__global__ void __launch_bounds__(kGroupPoints) shortlist_points(const PointsArguments job) {
  const std::byte* block = job.panel + blockIdx.y * block_bytes(job.dims);
  const auto& header = *reinterpret_cast<const BlockHeader*>(block);
  const RowMask real = real_rows(job.rows, blockIdx.y);
  multiply_points(job, block, [&](uint32_t position, const PointTerms point, const int* sums) {
    const bool writes = position < job.count && team_lane() % kQuadThreads == 0;
    Shortlist* list = job.shortlists + (position < job.count ? position : 0);
    float ceiling = kFirstPass ? INFINITY : list->ceiling;
    float least = INFINITY;
    RowMask mask = 0;
#pragma unroll
    for (unsigned i = 0; i < kShareRows; ++i) {
      const RowMask bit = RowMask{1} << share_row(i) & real;
      if (bit == 0) continue;
      const Interval bounds = squared_distance(point, header.get(share_row(i)), sums[i]);
      if (kFirstPass) ceiling = fminf(ceiling, bounds.high);
      if (kFirstPass || bounds.low > ceiling) {
        least = fminf(least, bounds.low);
      } else {
        mask |= bit;
      }
    }
    lower_to(kFirstPass ? &list->floor : &list->rest, least, writes);
    if constexpr (kFirstPass) {
      lower_to(&list->ceiling, ceiling, writes);
    } else {
      mask = mask_of_quad(mask);
      if (writes) job.candidates[size_t{position} * gridDim.y + blockIdx.y] = mask;
    }
  });
}

static __global__ void __launch_bounds__(kGroupPoints) contact_points(const PointsArguments job) {
  const std::byte* block = job.panel + job.blocks[blockIdx.y] * block_bytes(job.dims);
  const auto& header = *reinterpret_cast<const BlockHeader*>(block);
  const RowMask real = real_rows(job.rows, job.blocks[blockIdx.y]);
  multiply_points(job, block, [&](uint32_t position, const PointTerms point, const int* sums) {
    Contacts found;
#pragma unroll
    for (unsigned i = 0; i < kShareRows; ++i) {
      const unsigned row = share_row(i);
      const Interval bounds = squared_distance(point, header.get(row), sums[i]);
      if (bounds.low <= job.reaches[blockIdx.y * kBlockRows + row])
        found.possible |= RowMask{1} << row;
      if (bounds.high <= job.certain_reach) found.certain |= RowMask{1} << row;
    }
    found.possible = mask_of_quad(found.possible & real);
    found.certain = mask_of_quad(found.certain & real);
    if (position < job.count && team_lane() % kQuadThreads == 0) {
      job.contacts[size_t{blockIdx.y} * job.count + position] = found;
    }
  });
}

}  // namespace akin::kernels::gpu
