// Searches that skip cells and blocks, in indexes that were built or have grown, held against the
// distances themselves.

#include "test/unit/memory_index.h"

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

enum History { kBuilt, kGrown };

/// Puts all but the first kQueries rows in the index.
void fill(MemoryIndex& index, const Rows& rows, History history) {
  if (history == kBuilt) return index.build(rows, kQueries, rows.size());
  index.insert(rows, kQueries, rows.size());
}

std::multiset<uint64_t> labels_from(size_t first, size_t last) {
  std::multiset<uint64_t> labels;
  for (size_t i = first; i < last; ++i) labels.insert(i);
  return labels;
}

double value_of(Metric metric, Floats a, Floats b) {
  if (metric == Metric::kL2) return l2_distance(a, b);
  return -(metric == Metric::kDot ? inner_product : cosine_similarity)(a, b);
}

Search search_for(Floats query, Metric metric, uint32_t count) {
  return {.row = OwnedRow(query), .options = {metric}, .selection = {count}};
}

/// What the executor relies on: a row that is not returned lies at or past the last bound, or past
/// the limit. Returns the share of the rows that were scored.
double expect_nothing_lost(MemoryIndex& index, const Rows& rows, Metric metric) {
  const std::multiset<uint64_t> live = index.labels();
  std::vector<Search> searches;
  for (size_t i = 0; i < 12; ++i) {
    Search& one = searches.emplace_back(search_for(rows[i * 30], metric, i % 4 == 0 ? 200 : 12));
    one.prunes = true;
    if (i % 6 != 1) continue;
    one.selection = {5000, index.search({&one, 1}).candidates[0].back().bound};
  }
  const SearchResults together = index.search(searches);
  for (size_t i = 0; i < searches.size(); ++i) {
    Search& one = searches[i];
    for (const auto& found : {together.candidates[i], index.search({&one, 1}).candidates[0]}) {
      std::set<uint64_t> labels;
      for (const Candidate& row : found) labels.insert(index.label(row));
      EXPECT_EQ(std::adjacent_find(found.begin(), found.end(), std::not_fn(std::less())),
                found.end());
      const float edge =
          found.size() == one.selection.count ? found.back().bound : one.selection.limit;
      size_t lost = 0;
      for (const uint64_t row : live)
        lost +=
            !labels.contains(row) && value_of(metric, one.row.floats(), rows[row]) < edge ? 1 : 0;
      EXPECT_EQ(lost, 0U) << "query " << i;
    }
  }
  return static_cast<double>(together.rows) / static_cast<double>(searches.size() * rows.size());
}

TEST(Cells, HoldEveryRowOnce) {
  std::mt19937 random(1);
  const Rows rows{make_rows(Shape::kExtreme, 16000, 60, random), 60};
  for (const History history : {kBuilt, kGrown}) {
    MemoryIndex index(rows.dims);
    fill(index, rows, history);
    EXPECT_EQ(index.labels(), labels_from(kQueries, rows.size()));
  }
}

TEST(Cells, PruneMostOfStructuredDataAndLoseNothing) {
  std::mt19937 random(2);
  for (const uint32_t dims : {40, 130, 260}) {
    for (const bool unit : {false, true}) {
      const Rows rows = structured(10000, dims, unit, random);
      MemoryIndex index(dims);
      fill(index, rows, dims == 130 ? kBuilt : kGrown);
      for (const Metric metric : kMetrics) {
        const double share = expect_nothing_lost(index, rows, metric);
        EXPECT_LT(share, unit || metric == Metric::kL2 ? 0.4 : 1);
      }
    }
  }
}

TEST(Cells, LoseNothingOfDataThatIsHardToBound) {
  std::mt19937 random(3);
  for (int shape = 0; Shape{shape} < Shape::kCount; ++shape) {
    Rows rows{make_rows(Shape{shape}, 11000, 132, random), 132};
    for (size_t i = 0; i < rows.values.size(); ++i) rows.values[i] *= i % rows.dims < 3 ? 1 : 0.01F;
    for (const History history : {kBuilt, kGrown}) {
      MemoryIndex index(rows.dims);
      fill(index, rows, history);
      for (const Metric metric : kMetrics) {
        SCOPED_TRACE(testing::Message() << shape << " under " << static_cast<int>(metric));
        expect_nothing_lost(index, rows, metric);
      }
    }
  }
}

TEST(Cells, LoseNothingWhenReadInSmallPieces) {
  std::mt19937 random(5);
  const Rows rows = structured(9000, 130, false, random);
  MemoryIndex index(rows.dims);
  index.reader_limit = 30000;
  fill(index, rows, kGrown);
  EXPECT_EQ(index.labels(), labels_from(kQueries, rows.size()));
  EXPECT_EQ(index.calibrate().prunes, 1);
  for (const Metric metric : kMetrics) expect_nothing_lost(index, rows, metric);
}

TEST(Cells, ReachTheCalibratedRecallForUnseenQueries) {
  std::mt19937 random(4);
  const Rows rows = structured(16000, 48, false, random);
  for (const History history : {kBuilt, kGrown}) {
    MemoryIndex index(rows.dims);
    fill(index, rows, history);
    Calibration calibration = index.calibrate();
    calibration.prunes = 0;  // so that it always offers a budget
    for (const Metric metric : kMetrics) {
      for (const auto& [count, recall] : {std::pair{10U, 0.9}, {10U, 0.99}, {100U, 0.95}}) {
        size_t shared = 0;
        for (size_t i = 0; i < kQueries; ++i) {
          Search one = search_for(rows[i], metric, count);
          const std::vector<Candidate> exact = index.search({&one, 1}).candidates[0];
          one.budget = calibration.budget_for(metric, count, recall, index.file().base_rows());
          ASSERT_GT(one.budget, 0U);
          ASSERT_LT(one.budget, rows.size() / 4);
          const std::vector<Candidate> found = index.search({&one, 1}).candidates[0];
          for (const Candidate& row : exact)
            shared += std::binary_search(found.begin(), found.end(), row) ? 1 : 0;
        }
        EXPECT_GE(static_cast<double>(shared), recall * count * kQueries);
      }
    }
  }
}

TEST(Upkeep, WritesEachRowAFewTimesInSmallSteps) {
  std::mt19937 random(6);
  const Rows rows = structured(120000, 32, false, random);
  MemoryIndex index(rows.dims);
  index.insert(rows, kQueries, rows.size(), 512);
  EXPECT_EQ(index.labels(), labels_from(kQueries, rows.size()));
  const uint64_t bytes = rows.size() * Record::bytes(rows.dims);
  EXPECT_LT(index.written_bytes, 7 * bytes);
  EXPECT_LT(index.peak_bytes, bytes * 7 / 5);
  EXPECT_LT(index.largest_step_bytes, bytes / 4);
  EXPECT_LT(index.file().members().size(), 80);
  EXPECT_GT(index.file().base_rows(), rows.size() * 6 / 10);
}

TEST(Upkeep, MovesRowsToTheirNearestCells) {
  std::mt19937 random(8);
  // The later half lies apart from the first, and falls among all the regions of that.
  Rows rows{make_rows(Shape::kNormal, 40000, 32, random), 32};
  for (size_t i = 0; i < rows.values.size(); ++i)
    rows.values[i] *= (i % rows.dims < rows.dims / 2) == (i < rows.values.size() / 2) ? 1 : 0.1F;
  MemoryIndex index(rows.dims);
  index.build(rows, 1, rows.size() / 2);
  index.insert(rows, rows.size() / 2, rows.size(), 512);
  EXPECT_EQ(index.labels(), labels_from(1, rows.size()));

  size_t in_nearest_cell = 0;
  for (size_t row = rows.size() / 2; row < rows.size(); row += 20) {
    Search itself = search_for(rows[row], Metric::kL2, 1);
    itself.budget = 1;
    in_nearest_cell += index.label(index.search({&itself, 1}).candidates[0][0]) == row ? 1 : 0;
  }
  EXPECT_GT(in_nearest_cell, 650);  // of 1,000; if none moved it would be 576
}

TEST(Upkeep, FollowsRowsThatMoveFarAway) {
  std::mt19937 random(7);
  constexpr size_t kLive = 8000;
  constexpr size_t kStep = 1000;
  Rows rows = structured(kQueries + 4 * kLive, 40, false, random);
  for (size_t i = (kQueries + kLive) * rows.dims; i < rows.values.size(); ++i)
    rows.values[i] += 100;
  std::copy_n(rows.values.end() - kQueries * rows.dims, kQueries * rows.dims, rows.values.begin());
  MemoryIndex index(rows.dims);
  index.build(rows, kQueries, kQueries + kLive);
  const uint64_t fresh_bytes = index.file().bytes();
  for (size_t end = kQueries + kLive; end < rows.size(); end += kStep) {
    index.insert(rows, end, end + kStep);
    index.remove_if([end](uint64_t label) { return label < end + kStep - kLive; });
    ASSERT_EQ(index.labels(), labels_from(end + kStep - kLive, end + kStep));
    EXPECT_LT(index.file().bytes(), fresh_bytes * 3 / 2);
  }
  EXPECT_LT(expect_nothing_lost(index, rows, Metric::kL2), 0.15);
  index.remove_if([](uint64_t /*label*/) { return true; });
  EXPECT_TRUE(index.file().members().empty());
}

}  // namespace
}  // namespace akin::test
