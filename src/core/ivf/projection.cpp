#include "src/core/ivf/projection.h"

#include <Eigen/QR>
#include <algorithm>
#include <bit>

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

/// One in each column.
using Axes = Eigen::MatrixXd;

float dot(const float* a, const float* b, size_t count) {
  return static_cast<float>(kernels::cpu::float32_sums().dot(a, b, count));
}

/// By Householder's QR, which also serves where the columns are not independent.
Axes orthonormal_basis(const Axes& columns) {
  return columns.householderQr().householderQ() * Axes::Identity(columns.rows(), columns.cols());
}

/// Sylvester's orthogonal matrix, whose size is a power of two.
Eigen::MatrixXd hadamard(uint32_t size) {
  return Eigen::MatrixXd::NullaryExpr(size, size, [size](Eigen::Index i, Eigen::Index j) {
    return (std::popcount(static_cast<uint32_t>(i & j)) % 2 == 0 ? 1 : -1) / std::sqrt(size);
  });
}

/// Randomised subspace iteration over rows that are centred and scaled to at most unit length. A
/// Hadamard rotation among the axes evens out the coordinates, which then quantise finely.
Axes leading_axes(Floats rows, uint32_t dims, uint32_t count) {
  const Eigen::Map<const Eigen::MatrixXf> points(rows.data(), dims, std::ssize(rows) / dims);
  Random random(0);
  Axes axes = Axes::NullaryExpr(dims, count, [&random] { return random.next() - 0.5; });
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const Eigen::MatrixXf along = points.transpose() * axes.cast<float>();
    axes = orthonormal_basis((points * along).cast<double>());
  }
  return axes * hadamard(count);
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
  const Eigen::MatrixXf axes = leading_axes(directions, dims, count).cast<float>();
  values.append_range(Floats(axes.data(), axes.size()));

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
