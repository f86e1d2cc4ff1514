// Coarse forms: what a projection promises, and what searches make of it.

#include "src/core/ivf/axes.h"
#include "test/unit/cells_support.h"

namespace akin::test {
namespace {

TEST(Coarse, FormsAreNoFartherApartThanTheirVectors) {
  std::mt19937 random(1);
  constexpr uint32_t kDims = 201;
  constexpr size_t kRows = 60;
  TestContext work;
  const Axes axes = fit_axes(work, structured(2000, kDims, false, random).values, kDims);
  ASSERT_TRUE(axes);
  for (const float scale : {1e-6F, 1.0F, 1e6F}) {
    for (Rows rows : {structured(kRows, kDims, false, random),
                      Rows{make_rows(Shape::kNormal, kRows, kDims, random), kDims}}) {
      for (float& value : rows.values) value *= scale;
      Rows forms{std::vector<float>(kRows * axes.coarse_dims), axes.coarse_dims};
      std::array<float, kRows> errors;
      axes.projection().project(rows.values, axes.projection().origin(), forms.values.data(),
                                errors.data());
      for (size_t i = 1; i < kRows; ++i)
        EXPECT_LE(l2_distance(forms[i], forms[i - 1]),
                  l2_distance(rows[i], rows[i - 1]) + errors[i] + errors[i - 1]);
    }
  }
}

TEST(Coarse, NoiseGetsNoAxes) {
  std::mt19937 random(2);
  TestContext work;
  EXPECT_FALSE(fit_axes(work, make_rows(Shape::kNormal, 2000, 256, random), 256));
}

/// Enough rows that a sift is tried on some of them first, with norms too unequal to prune cells.
TEST(Coarse, RuleOutMostRowsUnderEveryMetric) {
  std::mt19937 random(3);
  Rows rows = structured(33000, 192, false, random);
  for (size_t i = 0; i < rows.values.size(); ++i)
    rows.values[i] *= 1 + static_cast<float>(i / rows.dims % 4) / 2;
  MemoryIndex index(rows.dims);
  fill(index, rows, kBuilt);
  for (const Metric metric : kMetrics) {
    expect_nothing_lost(index, rows, metric);
    uint64_t scored = 0;
    for (size_t i = 0; i < 20; ++i) {
      Search one = search_for(rows[i], metric, 10);
      scored += index.search({&one, 1}).rows;
    }
    EXPECT_LT(scored / 20, rows.size() / 5) << static_cast<int>(metric);
  }
}

TEST(Coarse, FollowRowsOntoOtherAxes) {
  std::mt19937 random(4);
  Rows rows = structured(24000, 192, false, random);
  constexpr size_t kBuiltRows = 5000;
  for (size_t i = kBuiltRows; i < rows.size(); ++i)
    std::ranges::reverse(std::span(rows.values).subspan(i * rows.dims, rows.dims));
  MemoryIndex index(rows.dims);
  index.build(rows, kQueries, kBuiltRows);
  const auto rows_with_forms = [&index] {
    uint64_t count = 0;
    for (const RowRange& range : index.file().in_cells())
      count += index.file().has_forms(range.segment) ? range.rows() : 0;
    return count;
  };
  index.refit();
  EXPECT_EQ(rows_with_forms(), kBuiltRows - kQueries) << "the axes still serve";
  index.insert(rows, kBuiltRows, 20000);
  index.refit();
  EXPECT_EQ(rows_with_forms(), 0U);
  expect_nothing_lost(index, rows, Metric::kL2);
  index.insert(rows, 20000, rows.size());
  EXPECT_GT(rows_with_forms(), rows.size() * 9 / 10);
  for (const Metric metric : kMetrics) expect_nothing_lost(index, rows, metric);
}

}  // namespace
}  // namespace akin::test
