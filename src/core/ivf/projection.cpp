#include "src/core/ivf/projection.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/cpu/scan/project.h"
#include "kernels/cpu/sums.h"

namespace akin {
namespace {

using kernels::cpu::kShortLanes;
using kernels::cpu::kShortLength;

/// A shorter offset has the form of zero, since scaling it up could overflow.
constexpr double kSmallestLength = 1e-15;
/// The matrix starts on a cache line.
constexpr size_t kLineBytes = 64;

size_t padded(size_t dims) {
  return kernels::groups_for(dims, kShortLanes) * kShortLanes;
}

size_t matrix_offset(size_t dims, size_t coarse_dims) {
  return kernels::groups_for((dims + coarse_dims + 1) * sizeof(float), kLineBytes) * kLineBytes;
}

}  // namespace

size_t Projection::bytes_for(uint32_t dims, uint32_t coarse_dims) {
  return matrix_offset(dims, coarse_dims) + coarse_dims * padded(dims) * sizeof(int16_t);
}

std::vector<std::byte> Projection::store(Floats origin, Floats matrix) {
  const size_t dims = origin.size();
  const size_t rows = matrix.size() / dims;
  std::vector<std::byte> bytes(bytes_for(dims, rows));
  auto* values = reinterpret_cast<float*>(bytes.data());
  std::ranges::copy(origin, values);
  auto* shorts = reinterpret_cast<int16_t*>(&bytes[matrix_offset(dims, rows)]);
  for (size_t dim = 0; dim < dims; ++dim) {
    // Rounding the running sum, which ends at zero, leaves the column's sum exactly that.
    double sum = 0;
    long before = 0;
    for (size_t row = 0; row < rows; ++row) {
      sum += kShortLength * matrix[row * dims + dim];
      const long after = row + 1 == rows ? 0 : std::lround(sum);
      shorts[row * padded(dims) + dim] = static_cast<int16_t>(after - std::exchange(before, after));
    }
  }
  std::vector<int32_t> gram(rows * rows);
  kernels::cpu::multiply_shorts(shorts, rows, padded(dims), shorts, rows, gram.data());
  const auto size = static_cast<Eigen::Index>(rows);
  const double squared_norm = Eigen::Map<Eigen::MatrixXi>(gram.data(), size, size)
                                  .cast<double>()
                                  .eval()
                                  .selfadjointView<Eigen::Lower>()
                                  .eigenvalues()
                                  .maxCoeff();
  values[dims + rows] = static_cast<float>((1 - kernels::kRoundingSlack) / std::sqrt(squared_norm));
  return bytes;
}

void Projection::project(Floats vectors, Floats from, float* forms, float* errors) const {
  const size_t count = vectors.size() / dims_;
  std::vector<int16_t> shorts(count * padded(dims_));
  std::vector<std::pair<double, double>> units_and_squares(count);
  for (size_t i = 0; i < count; ++i) {
    const Floats vector = vectors.subspan(i * dims_, dims_);
    const double length = l2_distance(vector, from);
    if (length < kSmallestLength) {
      errors[i] = 2 * kSmallestLength;
      continue;
    }
    const auto factor = static_cast<float>(kShortLength / length);
    units_and_squares[i] = {1.0 / factor,
                            kernels::cpu::round_to_shorts(vector.data(), from.data(), dims_, factor,
                                                          &shorts[i * padded(dims_)])};
    errors[i] = static_cast<float>(length *
                                   (std::sqrt(dims_) / 2 / kShortLength + kernels::kRoundingSlack));
  }

  std::vector<int32_t> products(count * coarse_dims_);
  kernels::cpu::multiply_shorts(
      reinterpret_cast<const int16_t*>(bytes_ + matrix_offset(dims_, coarse_dims_)), coarse_dims_,
      padded(dims_), shorts.data(), count, products.data());
  const double matrix_unit = centre().data()[coarse_dims_];
  for (size_t i = 0; i < count; ++i) {
    const auto [unit, square] = units_and_squares[i];
    const std::span own = std::span(products).subspan(i * coarse_dims_, coarse_dims_);
    int64_t on_axes = 0;
    for (const int64_t product : own) on_axes += product * product;
    const double rest = square - matrix_unit * matrix_unit * static_cast<double>(on_axes);
    const double shift = std::sqrt(std::max(0.0, rest) / coarse_dims_);
    for (const int32_t product : own)
      *forms++ = static_cast<float>((product * matrix_unit + shift) * unit);
  }
}

double Projection::rest_share(Floats rows) const {
  const size_t count = rows.size() / dims_;
  std::vector<float> form(coarse_dims_);
  double sum = 0;
  for (size_t i = 0; i < count; ++i) {
    float error = 0;
    project(rows.subspan(i * dims_, dims_), origin(), form.data(), &error);
    const double total = std::reduce(form.begin(), form.end(), 0.0);
    if (total != 0) sum += total * total / coarse_dims_ / inner_product(form, form);
  }
  return sum / static_cast<double>(std::max<size_t>(count, 1));
}

}  // namespace akin
