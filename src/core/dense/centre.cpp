#include "src/core/dense/centre.h"

#include <algorithm>

#include "kernels/bound.h"

namespace akin {
namespace {

constexpr size_t kSampleRows = 512;
/// Rows whose norm exceeds the median by more than this factor would drag the mean from the rest.
constexpr double kOutlierFactor = 8;

template <class Measure>
double median_of(const std::vector<Floats>& sample, Measure measure) {
  std::vector<double> values(sample.size());
  std::ranges::transform(sample, values.begin(), measure);
  const auto middle = values.begin() + static_cast<ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

std::vector<float> trimmed_mean(const std::vector<Floats>& sample) {
  // The cap also keeps the centre itself within the range that bounds cover.
  const double largest =
      std::min<double>(median_of(sample, l2_norm) * kOutlierFactor, kernels::kMaxCoveredNorm);
  std::vector<double> sums(sample.front().size());
  double count = 0;
  for (const Floats row : sample) {
    if (l2_norm(row) > largest) continue;
    std::ranges::transform(sums, row, sums.begin(), std::plus());
    ++count;
  }
  std::vector<float> mean(sums.size());
  std::ranges::transform(sums, mean.begin(), [count](double sum) {
    return static_cast<float>(sum / std::max(count, 1.0));
  });
  return mean;
}

std::vector<Floats> sample_of(Floats rows, size_t dims) {
  const size_t count = rows.size() / dims;
  std::vector<Floats> sample(std::min(count, kSampleRows));
  for (size_t i = 0; i < sample.size(); ++i) {
    sample[i] = rows.subspan(i * count / sample.size() * dims, dims);
  }
  return sample;
}

}  // namespace

std::vector<float> middle_of(Floats rows, size_t dims) {
  return trimmed_mean(sample_of(rows, dims));
}

void fit_centre(Floats rows, size_t dims, double tolerance, Centre& centre) {
  const std::vector<Floats> sample = sample_of(rows, dims);
  const auto spread = [&sample](Floats around) {
    return median_of(sample, [around](Floats row) { return l2_distance(row, around); });
  };
  std::vector<float> mean = trimmed_mean(sample);
  if (centre.values.empty() || spread(centre.values) > tolerance * spread(mean)) {
    centre = {random_id(), std::move(mean)};
  }
}

}  // namespace akin
