// Searches that skip cells and blocks, held against the plain scan of the same segments.

#include <set>

#include "src/core/ivf/ivf_builder.h"
#include "src/core/search.h"
#include "test/unit/clustering_support.h"

namespace akin::test {
namespace {

constexpr Metric kMetrics[] = {Metric::kL2, Metric::kDot, Metric::kCosine};
constexpr size_t kQueries = 200;

/// Forty clusters, whose variance falls off over the axes.
Rows structured(size_t count, uint32_t dims, bool unit, std::mt19937& random) {
  const std::vector<float> centres = make_rows(Shape::kNormal, 40, dims, random);
  Rows rows{make_rows(Shape::kNormal, count, dims, random), dims};
  for (size_t i = 0; i < count; ++i) {
    const std::span row = std::span(rows.values).subspan(i * dims, dims);
    const float* centre = &centres[random() % 40 * dims];
    for (size_t dim = 0; dim < dims; ++dim)
      row[dim] = (row[dim] + 2 * centre[dim]) / static_cast<float>(dim + 1);
    const auto norm = static_cast<float>(unit ? l2_norm(row) : 1);
    for (float& value : row) value /= norm;
  }
  return rows;
}

/// All but the first kQueries rows, arranged as in an index.
class Arranged {
 public:
  explicit Arranged(const Rows& rows) {
    Packer packer(size_t{1} << 30);
    for (size_t i = kQueries; i < rows.size(); ++i) packer.add(i, Row::of(rows[i]));
    const PackedSegment& packed = *packer.flush();
    const PlacedSegment placed = view_segment(packed.bytes);
    const size_t bytes = kernels::point_bytes(rows.dims);
    std::vector<std::byte> points(packed.labels.size() * bytes);
    std::vector<EncodedRow> encoded;
    for (uint32_t slot = 0; slot < packed.labels.size(); ++slot)
      encoded.push_back(copy_encoded_row(placed, slot, packed.labels[slot], &points[slot * bytes]));
    const Floats centre = centre_of(placed);
    const EncodedRows input{{random_id(), {centre.begin(), centre.end()}}, encoded, points.data()};
    StagedRows staged(input.centre, MemoryFile::make);
    staged.add(input);
    calibration = arrange(place_, {&staged, 1}, size_t{1} << 19,
                          [this](const PackedSegment& segment) { segments.push_back(segment); });
    for (const PackedSegment& segment : segments) placed_.push_back(view_segment(segment.bytes));
  }

  SearchResults run(std::span<const Search> searches) {
    std::vector<const Search*> pointers;
    for (const Search& one : searches) pointers.push_back(&one);
    return search(place_.device(), placed_, pointers);
  }

  uint64_t label(const Candidate& row) const { return segments[row.segment].labels[row.slot]; }

  Calibration calibration;
  std::vector<PackedSegment> segments;

 private:
  TestContext place_;
  std::vector<PlacedSegment> placed_;
};

double value_of(Metric metric, Floats a, Floats b) {
  if (metric == Metric::kL2) return l2_distance(a, b);
  return -(metric == Metric::kDot ? inner_product : cosine_similarity)(a, b);
}

Search search_for(Floats query, Metric metric, uint32_t count) {
  return {.vector = {query.begin(), query.end()}, .options = {metric}, .selection = {count}};
}

/// What the executor relies on: a row that is not returned lies at or past the last bound, or past
/// the limit. Returns the share of the rows that were scored.
double expect_nothing_lost(const Rows& rows, Metric metric) {
  Arranged index(rows);
  std::vector<Search> searches;
  for (size_t i = 0; i < 12; ++i) {
    Search& one = searches.emplace_back(search_for(rows[i * 30], metric, i % 4 == 0 ? 200 : 12));
    one.prunes = true;
    if (i % 6 != 1) continue;
    one.selection = {5000, index.run({&one, 1}).candidates[0].back().bound};
  }
  const SearchResults together = index.run(searches);
  for (size_t i = 0; i < searches.size(); ++i) {
    const Search& one = searches[i];
    for (const auto& found : {together.candidates[i], index.run({&one, 1}).candidates[0]}) {
      std::set<uint64_t> labels;
      for (const Candidate& row : found) labels.insert(index.label(row));
      EXPECT_EQ(labels.size(), found.size());
      const float edge =
          found.size() == one.selection.count ? found.back().bound : one.selection.limit;
      size_t lost = 0;
      for (size_t row = kQueries; row < rows.size(); ++row)
        lost += !labels.contains(row) && value_of(metric, one.vector, rows[row]) < edge ? 1 : 0;
      EXPECT_EQ(lost, 0U) << "query " << i;
    }
  }
  return static_cast<double>(together.rows) / static_cast<double>(searches.size() * rows.size());
}

TEST(Cells, HoldEveryRowOnce) {
  std::mt19937 random(1);
  const Rows rows{make_rows(Shape::kExtreme, 16000, 60, random), 60};
  std::multiset<uint64_t> labels;
  for (const PackedSegment& segment : Arranged(rows).segments)
    labels.insert(segment.labels.begin(), segment.labels.end());
  std::vector<uint64_t> expected(rows.size() - kQueries);
  std::iota(expected.begin(), expected.end(), kQueries);
  EXPECT_TRUE(std::ranges::equal(labels, expected));
}

TEST(Cells, PruneMostOfStructuredDataAndLoseNothing) {
  std::mt19937 random(2);
  for (const uint32_t dims : {40, 130, 260}) {
    EXPECT_LT(expect_nothing_lost(structured(12000, dims, false, random), Metric::kL2), 0.4);
    for (const Metric metric : {Metric::kCosine, Metric::kDot}) {
      EXPECT_LT(expect_nothing_lost(structured(8000, dims, true, random), metric), 0.6);
      expect_nothing_lost(structured(8000, dims, false, random), metric);
    }
  }
}

TEST(Cells, LoseNothingOfDataThatIsHardToBound) {
  std::mt19937 random(3);
  for (size_t shape = 0; Shape{static_cast<int>(shape)} < Shape::kCount; ++shape) {
    for (const Metric metric : kMetrics) {
      SCOPED_TRACE(testing::Message() << shape << " under " << static_cast<int>(metric));
      Rows rows{make_rows(Shape{static_cast<int>(shape)}, 11000, 132, random), 132};
      for (size_t i = 0; i < rows.values.size(); ++i)
        rows.values[i] *= i % rows.dims < 3 ? 1 : 0.01F;
      expect_nothing_lost(rows, metric);
    }
  }
}

TEST(Cells, ReachTheCalibratedRecallForUnseenQueries) {
  std::mt19937 random(4);
  const Rows rows = structured(16000, 48, false, random);
  Arranged index(rows);
  index.calibration.prunes = 0;  // so that it always offers a budget
  for (const Metric metric : kMetrics) {
    for (const auto& [count, recall] : {std::pair{10U, 0.9}, {10U, 0.99}, {100U, 0.95}}) {
      size_t shared = 0;
      for (size_t i = 0; i < kQueries; ++i) {
        Search one = search_for(rows[i], metric, count);
        const std::vector<Candidate> exact = index.run({&one, 1}).candidates[0];
        one.budget = index.calibration.budget_for(metric, count, recall);
        ASSERT_GT(one.budget, 0U);
        ASSERT_LT(one.budget, rows.size() / 4);
        const std::vector<Candidate> found = index.run({&one, 1}).candidates[0];
        for (const Candidate& row : exact)
          shared += std::binary_search(found.begin(), found.end(), row) ? 1 : 0;
      }
      EXPECT_GE(static_cast<double>(shared), recall * count * kQueries);
    }
  }
}

}  // namespace
}  // namespace akin::test
