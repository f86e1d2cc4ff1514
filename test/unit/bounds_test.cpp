// The property that exactness rests on: no bound is above the value that the SQL function gives.

#include "kernels/cpu/device.h"
#include "src/core/search.h"
#include "src/core/segment/packer.h"
#include "test/unit/support.h"

namespace akin::test {
namespace {

/// With plain float32 sums, the order that rounds worst.
double float32_value(Metric metric, Floats a, Floats b) {
  float squares = 0;
  float ab = 0;
  float aa = 0;
  float bb = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    squares += (a[i] - b[i]) * (a[i] - b[i]);
    ab += a[i] * b[i];
    aa += a[i] * a[i];
    bb += b[i] * b[i];
  }
  if (metric == Metric::kL2) return std::sqrt(double{squares});
  return metric == Metric::kDot ? -ab : -std::clamp(ab / std::sqrt(double{aa} * bb), -1.0, 1.0);
}

double value_of(const Query& query, Floats row) {
  const Metric metric = query.options().metric;
  if (query.options().float32_sums) return float32_value(metric, query.values(), row);
  if (metric == Metric::kL2) return l2_distance(query.values(), row);
  return -(metric == Metric::kDot ? inner_product : cosine_similarity)(query.values(), row);
}

bool holds(const Query& query, float bound, double value) {
  return std::isnan(value) ? bound <= query.options().zero_row_bound : bound <= value;
}

class Table {
 public:
  Table(Floats rows, size_t dims) : rows_(rows), dims_(dims) {
    for (size_t i = 0; i < size(); ++i) packer_.add(i, Row::of(row(i)));
    segment_ = packer_.flush();
  }

  size_t size() const { return rows_.size() / dims_; }
  Floats row(size_t i) const { return rows_.subspan(i * dims_, dims_); }

  std::vector<Candidate> bounds(const Query& query) {
    const PlacedSegment placed = view_segment(segment_->bytes);
    const Search all{.row = OwnedRow(query.values()),
                     .options = query.options(),
                     .selection = {placed.header().rows}};
    const Search* searches[] = {&all};
    return search(device_, {&placed, 1}, searches).candidates.front();
  }

 private:
  Floats rows_;
  size_t dims_;
  Packer packer_{SIZE_MAX};
  const PackedSegment* segment_;
  kernels::cpu::CpuDevice device_{1};
};

void check_bounds(Table& table, Floats values) {
  for (const Metric metric : kernels::kBoundedMetrics) {
    for (const bool float32_sums : {false, true}) {
      const Query query(values, {metric, float32_sums, float32_sums ? -INFINITY : 0});
      const std::vector<Candidate> candidates = table.bounds(query);
      ASSERT_EQ(candidates.size(), table.size());
      for (const Candidate& candidate : candidates) {
        const Floats row = table.row(candidate.slot);
        const double value = value_of(query, row);
        ASSERT_TRUE(holds(query, candidate.bound, value) &&
                    holds(query, query.bound_of(row), value))
            << "metric " << static_cast<int>(metric) << ", float32 " << float32_sums << ": "
            << candidate.bound << " and " << query.bound_of(row) << " against " << value;
      }
    }
  }
}

using Bounds = EachTarget;

TEST_P(Bounds, HoldForEveryPairOfShapes) {
  std::mt19937 random(static_cast<uint32_t>(GetParam()));
  constexpr int kShapes = static_cast<int>(Shape::kCount);
  for (const size_t dims : {1, 2, 3, 17, 128, 16000}) {
    for (int shape = 0; shape < kShapes; ++shape) {
      SCOPED_TRACE(testing::Message() << dims << " dimensions of shape " << shape);
      const auto rows = make_rows(Shape(shape), dims > 1000 ? 12 : 600, dims, random);
      Table table(rows, dims);
      check_bounds(table, table.row(5));
      check_bounds(table, std::vector<float>(dims));
      for (int i = 0; i < (dims > 1000 ? 1 : 4) * kShapes; ++i) {
        check_bounds(table, make_rows(Shape(i % kShapes), 1, dims, random));
      }
    }
  }
}

TEST_P(Bounds, HoldWhenFloat32SumsDriftOneWay) {
  constexpr size_t kDims = 16000;
  std::vector<float> rows;
  for (int i = 1; i <= 20; ++i) rows.insert(rows.end(), kDims, 0.1F * static_cast<float>(i));
  Table table(rows, kDims);
  for (const float value : {0.1F, 0.33F, -0.7F}) check_bounds(table, std::vector(kDims, value));
}

/// How many rows have a bound under the tenth value, and so would be reranked.
size_t reranked(Shape shape, size_t dims, Metric metric, bool with_outlier = false) {
  std::mt19937 random(3);
  std::vector<float> rows = make_rows(shape, 10000, dims, random);
  if (with_outlier) std::fill_n(rows.begin(), dims, 1e12F);
  Table table(rows, dims);
  const std::vector<float> values = make_rows(shape, 1, dims, random);
  const Query query(values, {metric});
  std::vector<double> exact;
  for (size_t i = 0; i < table.size(); ++i) exact.push_back(value_of(query, table.row(i)));
  std::ranges::sort(exact);
  return std::ranges::count_if(table.bounds(query),
                               [&](const Candidate& row) { return row.bound <= exact[9]; });
}

TEST(BoundTightness, LeavesFewRowsToRerank) {
  for (const Metric metric : kernels::kBoundedMetrics)
    EXPECT_LT(reranked(Shape::kNormal, 256, metric), 40);
  EXPECT_LT(reranked(Shape::kNormal, 2, Metric::kL2), 30);
  EXPECT_LT(reranked(Shape::kOffset, 64, Metric::kL2), 40);
  EXPECT_LT(reranked(Shape::kNormal, 64, Metric::kL2, true), 40);
}

INSTANTIATE_TEST_SUITE_P(On, Bounds, EachTarget::all(), EachTarget::name);

}  // namespace
}  // namespace akin::test
