#include "src/core/clustering/exact_sum.h"

#include <algorithm>
#include <array>

#include "kernels/cpu/elements.h"
#include "kernels/sum_planes.h"

namespace akin {
namespace {

constexpr auto kUnits = [] {
  std::array<double, kernels::kSumPlanes> units = {};
  for (int plane = 0; plane < kernels::kSumPlanes; ++plane)
    units[plane] = kernels::power_of_two(kernels::plane_exponent(plane));
  return units;
}();

}  // namespace

void ExactSum::add(Floats values, int sign, std::vector<float>& buffer) {
  count += sign;
  planes.resize(kUnits.size());
  buffer.resize(values.size());
  const float largest = kernels::cpu::largest_magnitude(values.data(), values.size());
  if (largest == 0) return;
  size_t plane = 0;
  while (largest >= 0x1p31 * kUnits[plane]) ++plane;
  for (const float* rest = values.data();; rest = buffer.data(), --plane) {
    planes[plane].resize(values.size());
    if (!kernels::cpu::count_units(rest, values.size(), kUnits[plane], sign, planes[plane].data(),
                                   buffer.data()))
      return;
  }
}

void ExactSum::add(const ExactSum& other) {
  count += other.count;
  planes.resize(kUnits.size());
  for (size_t plane = 0; plane < other.planes.size(); ++plane) {
    const std::vector<int64_t>& more = other.planes[plane];
    if (!more.empty()) planes[plane].resize(more.size());
    for (size_t i = 0; i < more.size(); ++i) planes[plane][i] += more[i];
  }
}

void ExactSum::total(std::span<double> sums) const {
  std::ranges::fill(sums, 0);
  for (size_t plane = planes.size(); plane-- > 0;) {
    for (size_t i = 0; i < planes[plane].size(); ++i) {
      sums[i] += static_cast<double>(planes[plane][i]) * kUnits[plane];
    }
  }
}

}  // namespace akin
