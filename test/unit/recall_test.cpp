// Approximate searches, held against exact ones.

#include "test/unit/cells_support.h"

namespace akin::test {
namespace {

struct Measured {
  double recall = 0;
  double scored_share = 0;
};

/// A row that is as near as the last true neighbour counts as one.
Measured search_at(MemoryIndex& index, Calibration calibration, const Rows& queries, Metric metric,
                   uint32_t count, double recall) {
  calibration.prunes = 0;  // so that it does not prefer an exact search
  Measured sum;
  for (size_t i = 0; i < kQueries; ++i) {
    Search one = search_for(queries[i], metric, count);
    const SearchResults exact = index.search({&one, 1});
    one.effort = calibration.effort_for(index.file(), metric, count, recall);
    const SearchResults found = index.search({&one, 1});
    EXPECT_EQ(found.candidates[0].size(), count);
    for (const Candidate& row : found.candidates[0])
      sum.recall += row.bound <= exact.candidates[0].back().bound ? 1.0 / count : 0;
    sum.scored_share += static_cast<double>(found.rows) / static_cast<double>(exact.rows);
  }
  return {sum.recall / kQueries, sum.scored_share / kQueries};
}

TEST(Recall, HoldsForUnseenQueries) {
  std::mt19937 random(4);
  const Rows rows = structured(16000, 48, false, random);
  for (const History history : {kBuilt, kGrown}) {
    MemoryIndex index(rows.dims);
    fill(index, rows, history);
    const Calibration calibration = index.calibrate();
    for (const Metric metric : kMetrics) {
      for (const auto& [count, recall] : {std::pair{10U, 0.9}, {10U, 0.99}, {100U, 0.95}}) {
        const Measured measured = search_at(index, calibration, rows, metric, count, recall);
        EXPECT_GE(measured.recall, recall);
        EXPECT_LT(measured.scored_share, 0.25);
      }
    }
  }
}

/// Each row is one of `topics` centres plus noise, and the next `copies` - 1 are nearly the same.
Rows on_topics(size_t count, size_t topics, size_t copies, std::mt19937& random) {
  constexpr uint32_t kDims = 32;
  const std::vector<float> centres = make_rows(Shape::kNormal, topics, kDims, random);
  Rows rows{make_rows(Shape::kNormal, count, kDims, random), kDims};
  for (size_t i = 0; i < rows.values.size(); ++i) {
    const size_t row = i / kDims;
    rows.values[i] = row < kQueries || row % copies == 0
                         ? rows.values[i] + centres[mix_bits(row) % topics * kDims + i % kDims]
                         : rows.values[i - kDims] + rows.values[i] / 100;
  }
  return rows;
}

TEST(Recall, HoldsForCopiesMeansAndOtherTopics) {
  std::mt19937 random(9);
  for (const size_t copies : {1, 12}) {
    const Rows rows = on_topics(24000, 20, copies, random);
    const Rows other_topics = on_topics(kQueries, 20, 1, random);
    Rows means{std::vector<float>(kQueries * rows.dims), rows.dims};
    for (size_t i = 0; i < 3 * means.values.size(); ++i)
      means.values[i % means.values.size()] += rows.values[i] / 3;
    MemoryIndex index(rows.dims);
    fill(index, rows, kBuilt);
    const Calibration calibration = index.calibrate();
    for (const Metric metric : kMetrics) {
      for (const Rows* queries : {&rows, &other_topics, &std::as_const(means)}) {
        const Measured measured = search_at(index, calibration, *queries, metric, 10, 0.95);
        EXPECT_GE(measured.recall, 0.95) << copies << " under " << static_cast<int>(metric);
        EXPECT_LT(measured.scored_share, queries == &rows ? 0.6 : 0.95);
      }
    }
  }
}

TEST(Recall, HoldsOnASphereForQueriesOfAnyLength) {
  std::mt19937 random(13);
  const Rows rows = structured(16000, 48, true, random);
  MemoryIndex index(rows.dims);
  fill(index, rows, kBuilt);
  const Calibration calibration = index.calibrate();
  for (const float length : {0.2F, 1.0F, 30.0F}) {
    Rows queries = rows;
    for (float& value : queries.values) value *= length;
    const Measured measured = search_at(index, calibration, queries, Metric::kL2, 10, 0.99);
    EXPECT_GE(measured.recall, 0.99) << length;
    EXPECT_LT(measured.scored_share, 0.4) << length;
  }
}

/// Rows that differ only off the leading axes have one coarse form, and estimates cannot order
/// them.
TEST(Recall, HoldsByEstimatesAndWhereTheyAreBlind) {
  std::mt19937 random(12);
  for (const size_t alike : {1, 1500}) {
    Rows rows = structured(30000, 160, false, random);
    for (size_t i = 0; i < rows.size(); ++i) {
      for (size_t dim = 0; dim < 100; ++dim)
        rows.values[i * rows.dims + dim] = rows[i % (rows.size() / alike)][dim];
    }
    MemoryIndex index(rows.dims);
    fill(index, rows, kBuilt);
    ASSERT_TRUE(index.file().axes());
    for (const float misses : {0.05F, 0.005F}) {
      size_t found = 0;
      for (size_t i = 0; i < 50; ++i) {
        Search one = search_for(rows[i], Metric::kL2, 10);
        const float last = index.search({&one, 1}).candidates[0].back().bound;
        // It reads nearly every cell, so that only the estimates can lose a row.
        one.effort = {1000, 10, 20000, misses};
        found += std::ranges::count_if(index.search({&one, 1}).candidates[0],
                                       [last](const Candidate& row) { return row.bound <= last; });
      }
      EXPECT_GE(found, 500 * (1 - misses / 2)) << alike;
    }
  }
}

TEST(Recall, KeepsToALimitInABatch) {
  std::mt19937 random(10);
  const Rows rows = on_topics(12000, 20, 1, random);
  MemoryIndex index(rows.dims);
  fill(index, rows, kGrown);
  std::vector<Search> searches;
  for (size_t i = 0; i < kQueries; ++i) searches.push_back(search_for(rows[i], Metric::kL2, 10));
  const SearchResults exact = index.search(searches);
  const Effort effort = index.calibrate().effort_for(index.file(), Metric::kL2, 10, 0.95);
  ASSERT_TRUE(effort);
  for (size_t i = 0; i < kQueries; ++i) {
    searches[i].effort = i % 8 == 0 ? Effort() : effort;
    searches[i].selection.limit = exact.candidates[i][4].bound;
  }
  size_t found = 0;
  for (size_t i = 0; const std::vector<Candidate>& some : index.search(searches).candidates) {
    EXPECT_TRUE(
        std::ranges::includes(std::span(exact.candidates[i++]).first(5), some, std::less()));
    found += some.size();
  }
  EXPECT_GE(found, 5 * kQueries * 95 / 100);
}

TEST(Recall, IsExactUnderOtherMetricsOnceNormsHaveComeToDiffer) {
  std::mt19937 random(11);
  Rows rows = structured(16000, 48, true, random);
  for (float& value : std::span(rows.values).last(rows.dims)) value *= 1.5F;
  MemoryIndex index(rows.dims);
  index.build(rows, 1, rows.size() - 1);
  Calibration calibration = index.calibrate();
  calibration.prunes = 0;
  EXPECT_TRUE(calibration.effort_for(index.file(), Metric::kDot, 10, 0.9));
  index.insert(rows, rows.size() - 1, rows.size());
  EXPECT_FALSE(calibration.fits(index.file()));
  EXPECT_FALSE(calibration.effort_for(index.file(), Metric::kDot, 10, 0.9));
  EXPECT_TRUE(calibration.effort_for(index.file(), Metric::kL2, 10, 0.9));
}

}  // namespace
}  // namespace akin::test
