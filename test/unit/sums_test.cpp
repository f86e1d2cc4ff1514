// The float64 sums have, on every instruction set, the bits of the order that sums.h states.

#include "kernels/cpu/sums.h"

#include "test/unit/support.h"

namespace akin::test {
namespace {

namespace cpu = kernels::cpu;

template <class Term>
double plain_sum(const float* a, const float* b, size_t dims, Term term) {
  double sums[kernels::kPartialSums] = {};
  for (size_t i = 0; i < dims; ++i)
    sums[i % kernels::kPartialSums] += term(double{a[i]}, double{b[i]});
  for (size_t half = kernels::kPartialSums / 2; half > 0; half /= 2) {
    for (size_t i = 0; i < half; ++i) sums[i] += sums[i + half];
  }
  return sums[0];
}

using Sums = EachTarget;

TEST_P(Sums, HaveTheSameBitsEverywhere) {
  std::mt19937 random(1);
  for (const size_t dims : {1, 2, 7, 15, 16, 17, 33, 384, 1001, 16000}) {
    for (const Shape shape : {Shape::kNormal, Shape::kOffset, Shape::kExtreme}) {
      const std::vector<float> rows = make_rows(shape, 2, dims, random);
      const float* a = rows.data();
      const float* b = a + dims;
      const cpu::Products products = cpu::float64_sums().products(a, b, dims);
      EXPECT_EQ(products.ab, plain_sum(a, b, dims, std::multiplies()));
      EXPECT_EQ(products.aa, plain_sum(a, a, dims, std::multiplies()));
      EXPECT_EQ(products.bb, plain_sum(b, b, dims, std::multiplies()));
      EXPECT_EQ(cpu::float64_sums().dot(a, b, dims), products.ab);
      EXPECT_EQ(cpu::float64_sums().squared_difference(a, b, dims),
                plain_sum(a, b, dims, [](double x, double y) { return (x - y) * (x - y); }));
      EXPECT_EQ(cpu::float64_sums().absolute_difference(a, b, dims),
                plain_sum(a, b, dims, [](double x, double y) { return std::abs(x - y); }));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Sums, EachTarget::all(), EachTarget::name);

}  // namespace
}  // namespace akin::test
