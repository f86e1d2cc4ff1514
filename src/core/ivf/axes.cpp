#include "src/core/ivf/axes.h"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include "src/core/dense/centre.h"
#include "src/core/random.h"

namespace akin {
namespace {

using Eigen::Index;
using Eigen::MatrixXf;
using kernels::kNibbleGroupDims;

/// With fewer, a form's terms would take as long as the codes that it spares. With more, the
/// covariance would need over 64 MB.
constexpr uint32_t kFewestDims = 128;
constexpr uint32_t kMostDims = 4096;
/// The sample's rows, and its values at most.
constexpr size_t kSampleRows = 8192;
constexpr size_t kSampleValues = 4'000'000;
constexpr size_t kFewestSampleRows = 1536;
/// One row in so many is kept to judge the axes by.
constexpr Index kJudgedShare = 8;
constexpr int kIterations = 3;
/// Spare directions, which make the wanted ones converge.
constexpr Index kOversampling = 32;
/// Axes are added until they leave this share of the variance, when the rest weighs less in a bound
/// than the 4-bit codes' error does. They serve only if they leave less than the second.
constexpr double kSmallRest = 0.05;
constexpr double kLargestRest = 0.3;

/// As many as keep an index within 35% of its vectors, beside their int8 codes and 52 bytes of
/// terms, TID and padding; but always two groups.
uint32_t most_coarse_dims(uint32_t dims) {
  const double bytes = 0.347 * sizeof(float) * dims - dims - 52;
  return std::clamp(
      static_cast<uint32_t>(std::max(2 * bytes, 0.0)) / kNibbleGroupDims * kNibbleGroupDims,
      2 * kNibbleGroupDims, kMaxCoarseDims);
}

MatrixXf random_matrix(Index rows, Index columns) {
  Random random(0);
  return MatrixXf::NullaryExpr(rows, columns,
                               [&random] { return static_cast<float>(random.next() - 0.5); });
}

/// By Householder's QR, which also serves where the columns are not independent.
MatrixXf orthonormal_basis(const MatrixXf& columns) {
  return columns.householderQr().householderQ() *
         MatrixXf::Identity(columns.rows(), columns.cols());
}

/// In columns, the greatest first: by subspace iteration and then the Rayleigh-Ritz method.
MatrixXf leading_axes(ExecutionContext& work, const Eigen::Ref<const MatrixXf>& points,
                      Index count) {
  // So many points at a time take some milliseconds.
  constexpr Index kChunk = 256;
  MatrixXf covariance = MatrixXf::Zero(points.rows(), points.rows());
  for (Index first = 0; first < points.cols(); first += kChunk) {
    work.pause();
    covariance.selfadjointView<Eigen::Lower>().rankUpdate(
        points.middleCols(first, std::min(kChunk, points.cols() - first)));
  }
  MatrixXf axes = random_matrix(points.rows(), count + kOversampling);
  const auto apply = [&] {
    MatrixXf product(axes.rows(), axes.cols());
    for (Index first = 0; first < axes.cols(); first += kNibbleGroupDims) {
      work.pause();
      const Index columns = std::min<Index>(kNibbleGroupDims, axes.cols() - first);
      product.middleCols(first, columns) =
          covariance.selfadjointView<Eigen::Lower>() * axes.middleCols(first, columns);
    }
    return product;
  };
  for (int iteration = 0; iteration < kIterations; ++iteration) axes = orthonormal_basis(apply());
  const Eigen::SelfAdjointEigenSolver<MatrixXf> ritz(MatrixXf(axes.transpose() * apply()));
  return axes * ritz.eigenvectors().rightCols(count).rowwise().reverse();
}

/// Turns the axes at random within one more dimension, at right angles to the vector of ones.
MatrixXf rotated(const MatrixXf& axes) {
  MatrixXf seeds = random_matrix(axes.cols() + 1, axes.cols() + 1);
  seeds.col(0).setOnes();
  return axes * orthonormal_basis(seeds).rightCols(axes.cols()).transpose();
}

}  // namespace

size_t axes_sample_rows(uint32_t dims) {
  if (dims < kFewestDims || dims > kMostDims) return 0;
  return std::clamp(kSampleValues / dims, kFewestSampleRows, kSampleRows);
}

Axes fit_axes(ExecutionContext& work, std::vector<float> sample, uint32_t dims) {
  Eigen::Map<MatrixXf> points(sample.data(), dims, std::ssize(sample) / dims);
  const Index judged = points.cols() / kJudgedShare;
  if (judged == 0) return {};
  // The sample is in some order, so those that judge are drawn from all through it.
  for (Index i = 0; i < judged; ++i) points.col(i).swap(points.col(i * kJudgedShare));
  const std::vector<float> origin = middle_of(sample, dims);
  const std::vector<float> judges(sample.begin(), sample.begin() + judged * dims);
  // All rows count alike, so that no outlier takes an axis.
  points.colwise() -= Eigen::Map<const Eigen::VectorXf>(origin.data(), dims);
  for (auto point : points.colwise()) point.stableNormalize();

  const uint32_t most = most_coarse_dims(dims);
  const MatrixXf axes = leading_axes(work, points.rightCols(points.cols() - judged), most - 1);
  const Eigen::VectorXf held = (axes.transpose() * points.leftCols(judged)).rowwise().squaredNorm();
  const auto rest_after = [&, all = points.leftCols(judged).squaredNorm()](uint32_t coarse_dims) {
    return 1 - held.head(coarse_dims - 1).sum() / all;
  };
  uint32_t count = kNibbleGroupDims;
  while (count < most && rest_after(count) > kSmallRest) count += kNibbleGroupDims;
  if (!(rest_after(count) <= kLargestRest)) return {};

  const MatrixXf matrix = rotated(axes.leftCols(count - 1));
  Axes fitted{random_id(), dims, count, static_cast<uint32_t>(points.cols()),
              Projection::store(origin, Floats(matrix.data(), matrix.size()))};
  std::vector<float> forms(judged * count);
  std::vector<float> errors(judged);
  fitted.projection().project(judges, origin, forms.data(), errors.data());
  std::ranges::copy(middle_of(forms, count), reinterpret_cast<float*>(fitted.bytes.data()) + dims);
  return fitted;
}

}  // namespace akin
