#include "src/core/segment/packer.h"

#include <set>

#include "src/core/dense/vector_segment.h"
#include "src/core/error.h"
#include "test/unit/support.h"

namespace akin::test {
namespace {

std::vector<PackedSegment> pack(size_t budget, const std::vector<std::vector<float>>& rows) {
  Packer packer(budget);
  std::vector<PackedSegment> segments;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (const PackedSegment* segment = packer.add(i, Row::of(rows[i])))
      segments.push_back(*segment);
  }
  while (const PackedSegment* segment = packer.flush()) segments.push_back(*segment);
  return segments;
}

TEST(Packer, PutsEachRowInOneSegmentOfItsDimensions) {
  std::mt19937 random(1);
  std::vector<std::vector<float>> rows(20000);
  for (auto& row : rows) row = make_rows(Shape::kNormal, 1, random() % 5 * 100, random);
  std::multiset<uint64_t> labels;
  for (const PackedSegment& segment : pack(size_t{6} << 20, rows)) {
    EXPECT_LE(segment.labels.size() * segment.shape.dims * sizeof(float), size_t{6} << 20);
    for (const uint64_t label : segment.labels) EXPECT_EQ(rows[label].size(), segment.shape.dims);
    labels.insert(segment.labels.begin(), segment.labels.end());
  }
  EXPECT_EQ(labels.size(), rows.size());
  EXPECT_EQ(std::set(labels.begin(), labels.end()).size(), rows.size());
}

TEST(Packer, SharesACentreUntilTheRowsDrift) {
  std::mt19937 random(1);
  std::vector<std::vector<float>> rows;
  for (const Shape shape : {Shape::kNormal, Shape::kNormal, Shape::kOffset}) {
    for (size_t i = 0; i < kMaxSegmentRows; ++i) rows.push_back(make_rows(shape, 1, 8, random));
  }
  const std::vector<PackedSegment> segments = pack(SIZE_MAX, rows);
  ASSERT_EQ(segments.size(), 3);
  const auto centre = [&](int i) { return summary_of(view_head(segments[i].bytes)).centre_id; };
  EXPECT_EQ(centre(0), centre(1));
  EXPECT_NE(centre(1), centre(2));
}

TEST(SegmentView, RefusesBytesOfTheWrongLength) {
  const std::vector<std::byte> bytes = pack(SIZE_MAX, {{1, 2}, {3, 4}}).front().bytes;
  EXPECT_EQ(view_segment(bytes).header().rows, 2);
  EXPECT_THROW(view_segment(std::span(bytes).first(bytes.size() - 1)), Error);
  EXPECT_THROW(view_segment(std::span(bytes).first(3)), Error);
}

}  // namespace
}  // namespace akin::test
