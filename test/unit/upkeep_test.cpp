// What it costs to keep an inverted file fresh, and how good its cells stay.

#include "test/unit/cells_support.h"

namespace akin::test {
namespace {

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
    itself.effort = {.depth = 1, .rows = 1};
    in_nearest_cell += index.label(index.search({&itself, 1}).candidates[0][0]) == row ? 1 : 0;
  }
  EXPECT_GT(in_nearest_cell, 650);  // of 1,000; if none moved it would be 576
}

TEST(Upkeep, EndsThoughTheRowsHaveManyCentres) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> noise;
  // Their centre goes round a circle.
  Rows rows{std::vector<float>(size_t{60000} * 8), 8};
  for (size_t i = 0; i < rows.values.size(); ++i) {
    const size_t turn = i / rows.dims / 200;
    rows.values[i] =
        3 * std::sin(static_cast<float>(turn) / 9 + static_cast<float>(i % rows.dims)) +
        noise(random);
  }
  MemoryIndex index(rows.dims);
  index.insert(rows, 1, rows.size(), 400);
  EXPECT_EQ(index.labels(), labels_from(1, rows.size()));
  EXPECT_LT(index.written_bytes, 12 * rows.size() * Record::bytes(rows.dims));
}

TEST(Upkeep, KeepsAnIndexWithNoCellsSmall) {
  std::mt19937 random(12);
  constexpr size_t kLive = 3000;
  constexpr size_t kStep = 150;
  const Rows rows{make_rows(Shape::kNormal, 4 * kLive + 1, 1536, random), 1536};
  MemoryIndex index(rows.dims);
  index.build(rows, 1, 1 + kLive);
  const uint64_t fresh_bytes = index.file().bytes();
  for (size_t end = 1 + kLive; end < rows.size(); end += kStep) {
    index.insert(rows, end, end + kStep, kStep);
    index.remove_if([end](uint64_t label) { return label < end + kStep - kLive; });
  }
  EXPECT_EQ(index.labels(), labels_from(rows.size() - kLive, rows.size()));
  EXPECT_LT(index.peak_bytes, fresh_bytes * 3 / 2);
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
