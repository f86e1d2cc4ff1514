// Each lane holds a column, so nothing is summed across lanes, and two dimensions run as well as
// a thousand.

#include "kernels/cpu/cluster/distances.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels/cpu/dispatch.h"
#include "kernels/cpu/sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/cluster/distances.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
constexpr size_t kLanes = hn::MaxLanes(Doubles());
constexpr size_t kTileRows = 4;
constexpr size_t kTileVectors = 2;
constexpr size_t kTileColumns = kTileVectors * kLanes;
constexpr size_t kTileSums = kTileRows * kTileVectors;

struct TileSums {
  hn::Vec<Doubles> sums[kTileSums];

  HWY_INLINE TileSums() {}  // an implicit one would not be compiled for the target

  HWY_INLINE void operator+=(const TileSums& other) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kTileSums; ++i) sums[i] = hn::Add(sums[i], other.sums[i]);
  }
};

/// Vectors in float64, in groups of kWidth that are interleaved. The dimensions of each partial sum
/// lie together.
template <size_t kWidth>
class Interleaved {
 public:
  Interleaved(std::span<const float> vectors, uint32_t dims, bool with_squares)
      : dims_(dims),
        squares_((vectors.size() / dims + kWidth - 1) / kWidth * kWidth),
        values_(squares_.size() * dims) {
    for (size_t i = 0; i < vectors.size() / dims; ++i) {
      const float* vector = &vectors[i * dims];
      if (with_squares) squares_[i] = float64_sums().dot(vector, vector, dims);
      double* to = &values_[i / kWidth * kWidth * dims + i % kWidth];
      for (uint32_t partial = 0; partial < std::min(dims, kPartialSums); ++partial) {
        for (uint32_t dim = partial; dim < dims; dim += kPartialSums, to += kWidth)
          *to = vector[dim];
      }
    }
  }

  const double* partial(size_t first, uint32_t partial) const {
    const uint32_t before =
        dims_ / kPartialSums * partial + std::min(dims_ % kPartialSums, partial);
    return &values_[first * dims_ + before * kWidth];
  }
  const double* squares(size_t first) const { return &squares_[first]; }

 private:
  uint32_t dims_;
  std::vector<double> squares_;
  std::vector<double> values_;
};

template <Summand kSummand>
HWY_INLINE TileSums sum_partial(const double* a, const double* b, uint32_t first, uint32_t dims) {
  const Doubles doubles;
  TileSums tile;
#pragma GCC unroll 8
  for (size_t i = 0; i < kTileSums; ++i) tile.sums[i] = hn::Zero(doubles);
  for (uint32_t dim = first; dim < dims; dim += kPartialSums, a += kTileRows, b += kTileColumns) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kTileSums; ++i) {
      const auto x = hn::Set(doubles, a[i / kTileVectors]);
      const auto y = hn::LoadU(doubles, b + i % kTileVectors * kLanes);
      const auto gap = hn::Sub(x, y);
      // A product of two float32 values is exact, so fusing it changes nothing.
      tile.sums[i] = kSummand == Summand::kSquaredGap ? hn::Add(tile.sums[i], hn::Mul(gap, gap))
                     : kSummand == Summand::kGap      ? hn::Add(tile.sums[i], hn::Abs(gap))
                                                      : hn::MulAdd(x, y, tile.sums[i]);
    }
  }
  return tile;
}

/// Folds the partial sums in halves, leaving out those that have no dimension.
template <Summand kSummand, uint32_t kStride = 1>
HWY_INLINE TileSums sum_tile(const Interleaved<kTileRows>& a, size_t row,
                             const Interleaved<kTileColumns>& b, size_t column, uint32_t dims,
                             uint32_t first = 0) {
  if constexpr (kStride == kPartialSums) {
    return sum_partial<kSummand>(a.partial(row, first), b.partial(column, first), first, dims);
  } else {
    TileSums sum = sum_tile<kSummand, 2 * kStride>(a, row, b, column, dims, first);
    if (first + kStride < dims) {
      sum += sum_tile<kSummand, 2 * kStride>(a, row, b, column, dims, first + kStride);
    }
    return sum;
  }
}

template <Metric kMetric>
void measure(const DistanceJob& job) {
  constexpr MetricTraits kTraits = traits_of(kMetric);
  const Interleaved<kTileRows> a(job.a, job.dims, kTraits.needs_norms);
  const Interleaved<kTileColumns> b(job.b, job.dims, kTraits.needs_norms);
  const size_t rows = job.rows();
  const size_t columns = job.columns();
  for (size_t row = 0; row < rows; row += kTileRows) {
    for (size_t column = 0; column < columns; column += kTileColumns) {
      const TileSums tile = sum_tile<kTraits.summand>(a, row, b, column, job.dims);
      HWY_ALIGN double sums[kTileSums * kLanes];
#pragma GCC unroll 8
      for (size_t i = 0; i < kTileSums; ++i) hn::Store(tile.sums[i], Doubles(), sums + i * kLanes);
      for (size_t i = 0; i < std::min(kTileRows, rows - row); ++i) {
        float cells[kTileColumns];
#pragma GCC unroll 1
        for (size_t j = 0; j < kTileColumns; ++j) {
          cells[j] = distance_cell<kMetric>(sums[i * kTileColumns + j], a.squares(row)[i],
                                            b.squares(column)[j]);
        }
        float* to = job.cells + (row + i) * job.stride + column;
        if (column + kTileColumns <= columns) {
          std::memcpy(to, cells, sizeof cells);
        } else {
          std::copy_n(cells, columns - column, to);
        }
      }
    }
  }
}

void MeasureTile(const DistanceJob& job) {
  with_metric(job.metric, [&job](auto metric) { measure<metric()>(job); });
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

void measure_tile(const DistanceJob& job) {
  AKIN_DISPATCH(MeasureTile)(job);
}

}  // namespace akin::kernels::cpu
#endif
