#include "src/core/dense/query.h"

#include <algorithm>
#include <memory>

#include "kernels/cpu/elements.h"
#include "kernels/cpu/scan/quantise.h"
#include "kernels/cpu/sums.h"
#include "src/core/ivf/projection.h"

namespace akin {
namespace {

namespace cpu = kernels::cpu;
using kernels::kMaxCoveredNorm;
using kernels::kMinCoveredNorm;
using kernels::kRoundingSlack;

/// Absolute slack for float32 products that underflow, in a sum and in a sum's square root.
constexpr double kUnderflow = 1e-32;
constexpr double kRootUnderflow = 1e-16;
/// Relative error of a float64 sum of kMaxDims terms, generously.
constexpr double kFloat64Sum = 1e-11;

/// A float32 sum is off by about one rounding for each addition in its longest chain. A metric that
/// divides by norms has that error in its numerator and again in its denominator.
double float32_slack(size_t additions, Metric metric) {
  const double sum = 1.01 * 0x1p-24 * static_cast<double>(additions + 10);
  return traits_of(metric).needs_norms ? 2 * sum : sum;
}

struct Offset {
  cpu::Quantised quantised;
  double with_centre = 0;  ///< at least its product with what the rows' codes leave out
};

/// The rows' forms are quantised around a centre. A distance is measured from that too, while a
/// product with it is the same for every row.
Offset quantise_form(const Projection& projection, Floats query, Floats from, bool is_product,
                     double query_norm, int8_t* codes) {
  static constexpr std::array<float, kMaxCoarseDims> kZero = {};
  const Floats centre = projection.centre();
  std::array<float, kMaxCoarseDims> form;
  float error = 0;
  projection.project(query, from, form.data(), &error);
  Offset offset{
      cpu::quantise(form.data(), is_product ? kZero.data() : centre.data(), centre.size(), codes)};
  offset.quantised.error += error;
  if (is_product) {
    const auto [fc, ff, cc] =
        cpu::float64_sums().products(form.data(), centre.data(), centre.size());
    offset.with_centre =
        fc + (error + kRoundingSlack * (query_norm + std::sqrt(ff))) * std::sqrt(cc);
  }
  return offset;
}

}  // namespace

Query::Query(Floats values, QueryOptions options)
    : values_(values),
      options_(options),
      norm_(l2_norm(values)),
      slack_(kRoundingSlack +
             (options.float32_sums ? float32_slack(values.size(), options.metric) : 0)) {}

bool Query::covered() const {
  return norm_ <= kMaxCoveredNorm &&
         (!traits_of(options_.metric).needs_norms || norm_ >= kMinCoveredNorm);
}

kernels::QueryTerms Query::prepare(Floats centre, int8_t* codes) const {
  return prepare(centre, nullptr, codes);
}

kernels::QueryTerms Query::prepare(const Projection& projection, int8_t* codes) const {
  return prepare(projection.origin(), &projection, codes);
}

kernels::QueryTerms Query::prepare(Floats centre, const Projection* projection,
                                   int8_t* codes) const {
  const size_t dims = values_.size();
  kernels::QueryTerms terms{.metric = options_.metric, .zero_row_bound = options_.zero_row_bound};
  if (!covered()) {
    std::fill_n(codes, projection != nullptr ? projection->coarse_dims() : dims, 0);
    terms.error = terms.offset = INFINITY;
    terms.zero_row_bound = -INFINITY;
    return terms;
  }

  // With x = c + r, the distance is |u - r| for u = q - c. A product is split instead as
  // q.x = q.c + a (c.r) + u.r for u = q - a c, where a makes u as short as it can be.
  cpu::Products products = {};  // no bound on a distance needs them
  std::unique_ptr<float[]> origin;
  if (traits_of(options_.metric).summand == kernels::Summand::kProduct) {
    products = cpu::float64_sums().products(values_.data(), centre.data(), dims);
    double a = products.bb > 0 && norm_ >= kMinCoveredNorm ? products.ab / products.bb : 0;
    if (projection != nullptr) a = std::max(a, 0.0);  // a form has only an upper bound on c.r
    origin = std::make_unique_for_overwrite<float[]>(dims);
    cpu::scale(centre.data(), dims, a, origin.get());
    terms.per_along = static_cast<float>(a * std::sqrt(products.bb));
  }
  const auto [qc, qq, cc] = products;
  const Floats from(origin ? origin.get() : centre.data(), dims);
  const auto [u, with_centre] =
      projection == nullptr
          ? Offset{cpu::quantise(values_.data(), from.data(), dims, codes)}
          : quantise_form(*projection, values_, from, origin != nullptr, norm_, codes);
  terms.code_sum = u.code_sum;
  terms.scale = u.scale;
  terms.code_norm = u.code_norm;
  terms.error = static_cast<float>(u.error + kRootUnderflow);
  terms.norm = static_cast<float>(norm_);
  terms.shrink = static_cast<float>(1 - slack_);

  // |u.r - (the codes' product)| <= |u| |r's error| + |u's error| |r's codes|
  const double rounding = kRoundingSlack * (norm_ + u.code_norm + u.error);
  terms.per_error = static_cast<float>(rounding + u.code_norm + u.error);
  terms.per_code_norm = static_cast<float>(rounding + u.error);
  terms.per_norm = static_cast<float>(slack_ * norm_);
  terms.offset = static_cast<float>(qc + with_centre +
                                    kRoundingSlack * (std::abs(qc) + std::abs(with_centre)) +
                                    kFloat64Sum * norm_ * std::sqrt(cc) + kUnderflow);
  return terms;
}

float Query::bound_of(Floats row) const {
  const cpu::Sums& sums = cpu::float32_sums();
  const double slack = slack_ + float32_slack(row.size() / kernels::kPartialSums, options_.metric);
  switch (options_.metric) {
    case Metric::kL2: {
      const double squared = sums.squared_difference(values_.data(), row.data(), row.size());
      const float distance = std::min(std::sqrt(static_cast<float>(squared)), kMaxCoveredNorm);
      return static_cast<float>(std::max(0.0, distance * (1 - slack) - kRootUnderflow));
    }
    case Metric::kDot: {
      const auto [qx, qq, xx] = sums.products(values_.data(), row.data(), row.size());
      const double row_norm = std::sqrt(xx);
      if (!covered() || row_norm > kMaxCoveredNorm) break;
      return static_cast<float>(-qx - slack * norm_ * (row_norm + kRootUnderflow) - kUnderflow);
    }
    case Metric::kCosine: {
      const auto [qx, qq, xx] = sums.products(values_.data(), row.data(), row.size());
      const double row_norm = std::sqrt(xx);
      if (!covered() || row_norm > kMaxCoveredNorm) break;
      if (row_norm < kMinCoveredNorm)
        return l2_norm(row) == 0 ? options_.zero_row_bound : -INFINITY;
      return static_cast<float>(-qx / (norm_ * row_norm) - slack);
    }
    case Metric::kL1:
      break;
  }
  return -INFINITY;
}

}  // namespace akin
