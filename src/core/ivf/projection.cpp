#include "src/core/ivf/projection.h"

#include <algorithm>
#include <numeric>

#include "kernels/cpu/sums.h"
#include "src/core/clustering/sample.h"
#include "src/core/dense/centre.h"

namespace akin {
namespace {

constexpr uint32_t kFewestDims = 128;
constexpr int kIterations = 3;
constexpr double kLeastVariance = 0.7;
/// Squares of coarse forms within this range neither underflow nor overflow.
constexpr float kSmallestLength = 1e-15F;

using Axes = std::vector<std::vector<double>>;

float dot(const float* a, const float* b, size_t count) {
  return static_cast<float>(kernels::cpu::float32_sums().dot(a, b, count));
}

/// By Gram-Schmidt, twice. A little noise keeps the axes independent where the data has fewer.
void make_orthonormal(Axes& axes, Random& random) {
  const auto normalise = [](std::vector<double>& axis) {
    const double factor =
        kernels::unit_factor(std::inner_product(axis.begin(), axis.end(), axis.begin(), 0.0));
    for (double& value : axis) value *= factor;
  };
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    normalise(*axis);
    for (double& value : *axis) value += 1e-6 * (random.next() - 0.5);
    for (int pass = 0; pass < 2; ++pass) {
      for (auto earlier = axes.begin(); earlier != axis; ++earlier) {
        const double along =
            std::transform_reduce(axis->begin(), axis->end(), earlier->begin(), 0.0);
        std::ranges::transform(*axis, *earlier, axis->begin(), [along](double value, double other) {
          return value - along * other;
        });
      }
      normalise(*axis);
    }
  }
}

/// A Hadamard rotation among the axes. It evens out the coordinates, which then quantise finely.
void mix(Axes& axes) {
  for (size_t half = 1; half < axes.size(); half *= 2) {
    for (size_t i = 0; i < axes.size(); ++i) {
      for (size_t dim = 0; (i & half) == 0 && dim < axes[i].size(); ++dim) {
        const double a = axes[i][dim] * std::sqrt(0.5);
        const double b = axes[i + half][dim] * std::sqrt(0.5);
        axes[i][dim] = a + b;
        axes[i + half][dim] = a - b;
      }
    }
  }
}

/// Subspace iteration over rows that are centred and scaled to at most unit length.
Axes leading_axes(Floats rows, uint32_t dims, uint32_t count) {
  const size_t size = rows.size() / dims;
  std::vector<float> columns(rows.size());
  for (size_t i = 0; i < size; ++i) {
    for (size_t dim = 0; dim < dims; ++dim) columns[dim * size + i] = rows[i * dims + dim];
  }
  Random random(0);
  Axes axes(count, std::vector<double>(dims));
  std::vector<float> along(count * size);
  make_orthonormal(axes, random);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    std::vector<float> narrow;
    for (const auto& axis : axes) narrow.insert(narrow.end(), axis.begin(), axis.end());
    for (size_t i = 0; i < size; ++i) {
      for (size_t axis = 0; axis < count; ++axis)
        along[axis * size + i] = dot(&rows[i * dims], &narrow[axis * dims], dims);
    }
    for (size_t dim = 0; dim < dims; ++dim) {
      for (size_t axis = 0; axis < count; ++axis)
        axes[axis][dim] = dot(&columns[dim * size], &along[axis * size], size);
    }
    make_orthonormal(axes, random);
  }
  mix(axes);
  return axes;
}

}  // namespace

float Projection::project(Floats vector, float* coarse, std::vector<float>& buffer) const {
  buffer.resize(dims_);
  std::transform(vector.begin(), vector.end(), values_, buffer.begin(), std::minus());
  const double square = inner_product(buffer, buffer);
  double on_axes = 0;
  for (uint32_t axis = 0; axis < axes_; ++axis) {
    coarse[axis] = dot(buffer.data(), values_ + size_t{axis + 1} * dims_, dims_);
    on_axes += double{coarse[axis]} * coarse[axis];
  }
  const double rest = std::sqrt(std::max(0.0, square - on_axes));
  coarse[axes_] = static_cast<float>(rest);

  // The coordinates are off by at most `relative` times the length, and the rest's square by
  // `doubt`.
  const double relative =
      0x1p-23 * (static_cast<double>(dims_) / kernels::kPartialSums + 16) * std::sqrt(axes_);
  const double doubt = 3 * relative * square;
  const double of_rest = rest * rest > doubt ? doubt / rest : std::sqrt(doubt);
  return static_cast<float>(relative * std::sqrt(square) + of_rest) + kSmallestLength;
}

FittedProjection fit_projection(Floats sample, uint32_t dims) {
  if (dims < kFewestDims) return {};
  const uint32_t count = dims >= 2 * kFewestDims ? kMaxAxes : kMaxAxes / 2;
  const size_t size = sample.size() / dims;
  std::vector<float> values = middle_of(sample, dims);

  // All rows count alike, so that no outlier takes an axis. Every other one is kept to judge by.
  std::vector<float> directions;
  for (size_t i = 0; i < size; i += 2) {
    const Floats row = sample.subspan(i * dims, dims);
    const double factor = kernels::unit_factor(squared_gap(row, values));
    for (uint32_t dim = 0; dim < dims; ++dim)
      directions.push_back(static_cast<float>((row[dim] - values[dim]) * factor));
  }
  for (const auto& axis : leading_axes(directions, dims, count))
    values.insert(values.end(), axis.begin(), axis.end());

  std::vector<float> forms;
  std::vector<float> buffer;
  double held = 0;
  for (size_t i = 1; i < size; i += 2) {
    forms.resize(forms.size() + count + 1);
    const std::span form = std::span(forms).last(count + 1);
    Projection(values.data(), dims, count)
        .project(sample.subspan(i * dims, dims), form.data(), buffer);
    const double share =
        l2_norm(form.first(count)) * kernels::unit_factor(inner_product(form, form));
    held += share * share;
  }
  if (forms.empty() || held < kLeastVariance * static_cast<double>(forms.size()) / (count + 1))
    return {};
  const std::vector<float> centre = middle_of(forms, count + 1);
  values.insert(values.end(), centre.begin(), centre.end());
  return {count, std::move(values)};
}

}  // namespace akin
