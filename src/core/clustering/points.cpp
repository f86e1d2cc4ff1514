#include "src/core/clustering/points.h"

#include <algorithm>
#include <numeric>

#include "kernels/cpu/elements.h"
#include "kernels/cpu/sums.h"

namespace akin {

Points::Points(ExecutionContext& work, Floats values, uint32_t dims, Metric metric)
    : values_(values.data()), size_(values.size() / dims), dims_(dims), metric_(metric) {
  if (metric != Metric::kCosine) return;
  factors_ = work.filled<double>(size_);
  work.in_parallel(size_, grain_for(dims), [this](size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) {
      factors_[i] = kernels::unit_factor(inner_product((*this)[i], (*this)[i]));
    }
  });
}

Floats Points::unit_vector(size_t i, std::vector<float>& buffer) const {
  buffer.resize(dims_);
  kernels::cpu::scale((*this)[i].data(), dims_, factors_[i], buffer.data());
  return buffer;
}

void Points::append_place(size_t i, std::vector<float>& places) const {
  places.resize(places.size() + dims_);
  kernels::cpu::scale((*this)[i].data(), dims_, factors_.empty() ? 1 : factors_[i],
                      &places[places.size() - dims_]);
}

int Points::compare(size_t a, size_t b) const {
  for (uint32_t dim = 0; dim < dims_; ++dim) {
    const float x = coordinate(a, dim);
    const float y = coordinate(b, dim);
    if (x != y) return x < y ? -1 : 1;
  }
  return 0;
}

void Points::prefetch(size_t i) const {
  constexpr uint32_t kLineFloats = 16;
  for (uint32_t dim = 0; dim < dims_; dim += kLineFloats)
    __builtin_prefetch(&(*this)[i][dim], 0, 2);
}

void set_mean(std::span<const double> sum, double weight, Metric metric, float* centroid) {
  const double divisor =
      metric == Metric::kCosine
          ? std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0))
          : weight;
  if (divisor == 0) return;
  std::ranges::transform(sum, centroid,
                         [divisor](double value) { return static_cast<float>(value / divisor); });
}

double squared_gap(Floats a, Floats b) {
  return kernels::cpu::float64_sums().squared_difference(a.data(), b.data(), a.size());
}

}  // namespace akin
