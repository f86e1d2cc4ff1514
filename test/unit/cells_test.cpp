// Searches that skip cells and blocks, in indexes that were built or have grown, held against the
// distances themselves.

#include "test/unit/cells_support.h"

namespace akin::test {
namespace {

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

}  // namespace
}  // namespace akin::test
