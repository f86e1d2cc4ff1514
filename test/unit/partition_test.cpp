// How rows are divided into cells and regions.

#include <numeric>

#include "kernels/cpu/scan/quantise.h"
#include "src/core/ivf/centroid_index.h"
#include "src/core/ivf/external_partition.h"
#include "test/unit/clustering_support.h"

namespace akin::test {
namespace {

/// Rows around the origin, labelled by their positions.
class Encoded {
 public:
  Encoded(Floats values, uint32_t dims)
      : centre_{{}, std::vector<float>(dims)},
        points_(values.size() / dims * kernels::point_bytes(dims)) {
    for (size_t i = 0; i < values.size() / dims; ++i) {
      std::byte* point = &points_[i * kernels::point_bytes(dims)];
      const auto coded =
          kernels::cpu::quantise(&values[i * dims], centre_.values.data(), dims,
                                 reinterpret_cast<int8_t*>(point + sizeof(kernels::PointTerms)));
      const kernels::PointTerms terms{coded.scale, 0, coded.code_norm, coded.code_sum};
      std::memcpy(point, &terms, sizeof terms);
      rows_.push_back({i, {coded.scale, coded.code_norm, coded.error, coded.code_norm, 0}});
    }
  }

  size_t size() const { return rows_.size(); }
  EncodedRows view() const { return {centre_, rows_, points_.data()}; }

 private:
  Centre centre_;
  std::vector<EncodedRow> rows_;
  std::vector<std::byte> points_;
};

std::vector<float> normal_rows(size_t count, uint32_t dims, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  std::vector<float> values(count * dims);
  for (float& value : values) value = normal(random);
  return values;
}

Partition partition_all(const Encoded& rows, CellSizes sizes) {
  TestContext work;
  return partition(work, rows.view(), all_picks(rows.size()), sizes);
}

/// Returns the share of the regions that are over half of one of their limits.
double expect_within_limits(const Partition& cells, const Encoded& rows, CellSizes sizes) {
  std::vector<uint32_t> sorted = cells.rows;
  std::ranges::sort(sorted);
  EXPECT_EQ(sorted, all_picks(rows.size()));
  EXPECT_EQ(cells.centroids.size(), cells.ends.size() * rows.view().dims());
  EXPECT_GT(cells.ends.front(), 0U);
  EXPECT_EQ(std::ranges::adjacent_find(cells.ends, std::greater_equal()), cells.ends.end());
  EXPECT_EQ(cells.ends.back(), rows.size());
  EXPECT_EQ(cells.region_ends.back(), cells.ends.size());
  double well_filled = 0;
  size_t first = 0;
  for (const size_t last : cells.region_ends) {
    const size_t held = cells.ends[last - 1] - (first == 0 ? 0 : cells.ends[first - 1]);
    EXPECT_GT(last, first);
    EXPECT_LE(last - first, kMaxRegionCells);
    EXPECT_LE(held, sizes.region_rows);
    well_filled += 2 * held > sizes.region_rows || 2 * (last - first) > kMaxRegionCells ? 1 : 0;
    first = last;
  }
  return well_filled / static_cast<double>(cells.region_ends.size());
}

TEST(Partition, KeepsRegionsWithinTheirLimitsAndMostlyOverHalf) {
  const Encoded rows(normal_rows(12000, 10, 1), 10);
  for (const CellSizes sizes : {CellSizes{50, 1000}, {8, 4000}, {100, 150}, {20, 1280}}) {
    const Partition cells = partition_all(rows, sizes);
    EXPECT_GT(expect_within_limits(cells, rows, sizes), 0.8);
    EXPECT_NEAR(static_cast<double>(cells.ends.size()) * sizes.cell_rows / 12000, 1, 0.15);
  }
}

TEST(Partition, TakesAnyNumberOfRows) {
  for (size_t count = 1; count < 70; ++count) {
    const Encoded rows(normal_rows(count, 3, count), 3);
    for (const CellSizes sizes : {CellSizes{1, 1}, {1, 100}, {400, 16}, {5, 7}})
      expect_within_limits(partition_all(rows, sizes), rows, sizes);
    EXPECT_EQ(partition_all(rows, {4, 69}).region_ends.size(), 1U);
  }
}

TEST(Partition, CutsACellOfIdenticalRows) {
  std::vector<float> values = normal_rows(200, 5, 2);
  values.resize(size_t{20000} * 5, 1);
  const Encoded rows(values, 5);
  EXPECT_GT(expect_within_limits(partition_all(rows, {10, 512}), rows, {10, 512}), 0.8);
}

TEST(Partition, DependsNeitherOnOrderNorOnHeldOutRows) {
  std::vector<float> values = normal_rows(6000, 6, 3);
  const Encoded rows(values, 6);
  const CellSizes sizes{100, 6000};
  const Partition cells = partition_all(rows, sizes);
  std::vector<uint32_t> shuffled = all_picks(rows.size());
  std::ranges::shuffle(shuffled, std::mt19937(3));
  TestContext work;
  EXPECT_EQ(partition(work, rows.view(), shuffled, sizes).rows, cells.rows);

  size_t held_out = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    if (!is_held_out(row)) continue;
    ++held_out;
    std::fill_n(&values[row * 6], 6, 9);
  }
  EXPECT_NEAR(static_cast<double>(held_out), 6000.0 / 16, 60);
  EXPECT_EQ(partition_all(Encoded(values, 6), sizes).centroids, cells.centroids);
}

/// Joins the pieces into one partition, whose rows are the labels.
Partition partition_within(const Encoded& rows, CellSizes sizes, size_t budget,
                           size_t threads = 2) {
  RowFile file(rows.view().centre, MemoryFile::make);
  file.append(rows.view(), all_picks(rows.size()));
  const size_t most_rows =
      std::max<size_t>({budget / 2 / file.row_bytes(), sizes.region_rows, 512});
  TestContext work(threads);
  Partition all;
  partition_externally(
      work, std::move(file), sizes, budget, [&](const EncodedRows& some, const Partition& piece) {
        EXPECT_LE(some.rows.size(), most_rows);
        for (const size_t end : piece.region_ends) all.region_ends.push_back(all.ends.size() + end);
        for (const size_t end : piece.ends) all.ends.push_back(all.rows.size() + end);
        for (const uint32_t row : piece.rows) {
          all.rows.push_back(some.rows[row].label);
          ASSERT_TRUE(std::ranges::equal(some.codes(row), rows.view().codes(all.rows.back())));
        }
        all.centroids.insert(all.centroids.end(), piece.centroids.begin(), piece.centroids.end());
      });
  return all;
}

/// The sum of the rows' squared distances from their centroids.
double inertia(const Partition& cells, const Encoded& rows) {
  const EncodedRows view = rows.view();
  std::vector<float> vector(view.dims());
  double sum = 0;
  for (size_t cell = 0, i = 0; cell < cells.ends.size(); ++cell) {
    for (; i < cells.ends[cell]; ++i) {
      view.decode(cells.rows[i], vector.data());
      sum += std::pow(
          l2_distance(vector, Floats(cells.centroids).subspan(cell * view.dims(), view.dims())), 2);
    }
  }
  return sum;
}

TEST(ExternalPartition, IsNearlyAsGoodWithinAnyBudget) {
  const Encoded rows(normal_rows(60000, 8, 8), 8);
  const CellSizes sizes{100, 1000};
  const Partition whole = partition_all(rows, sizes);
  EXPECT_EQ(partition_within(rows, sizes, size_t{1} << 30).rows, whole.rows);
  // These cannot hold the rows, the sample too, and the centroids too.
  for (const auto& [budget, worse] : {std::pair{7'000'000, 1.01}, {600'000, 1.02}, {0, 1.08}}) {
    const Partition cells = partition_within(rows, sizes, budget);
    EXPECT_GT(expect_within_limits(cells, rows, sizes), 0.8);
    EXPECT_NEAR(static_cast<double>(cells.ends.size()), 600, 10);
    EXPECT_LT(inertia(cells, rows), worse * inertia(whole, rows)) << budget;
    EXPECT_EQ(partition_within(rows, sizes, budget, 1).rows, cells.rows);
  }
}

TEST(ExternalPartition, DividesIdenticalRows) {
  for (const size_t distinct : {0, 300}) {
    std::vector<float> values = normal_rows(distinct, 5, 9);
    values.resize(size_t{30000} * 5, 1);
    const Encoded rows(values, 5);
    for (const CellSizes sizes : {CellSizes{10, 512}, {400, 512}})
      expect_within_limits(partition_within(rows, sizes, 0), rows, sizes);
  }
}

class NearestRows : public EachTarget {};
INSTANTIATE_TEST_SUITE_P(All, NearestRows, EachTarget::all(), EachTarget::name);

TEST_P(NearestRows, RankAsPlainDistancesDo) {
  for (const auto& [size, dims] :
       {std::pair{1U, 1U}, {16U, 7U}, {30U, 33U}, {47U, 4U}, {150U, 70U}}) {
    const Encoded centroids(normal_rows(size, dims, 4), dims);
    const Encoded points(normal_rows(61, dims, 5), dims);
    const uint32_t count = std::min(size, 20U);
    std::vector<kernels::Key> nearest(points.size() * count);
    CentroidPanel(centroids.view().coded(), all_picks(size))
        .find_nearest(points.view().coded(), all_picks(points.size()), count, nearest.data());
    std::vector<float> point(dims);
    std::vector<float> centroid(dims);
    for (size_t i = 0; i < points.size(); ++i) {
      points.view().decode(i, point.data());
      std::vector<double> distances;
      for (size_t row = 0; row < size; ++row) {
        centroids.view().decode(row, centroid.data());
        distances.push_back(l2_distance(point, centroid));
      }
      std::vector<double> sorted = distances;
      std::ranges::sort(sorted);
      for (size_t rank = 0; rank < count; ++rank)
        ASSERT_NEAR(distances[kernels::key_row(nearest[i * count + rank])], sorted[rank], 1e-4);
    }
  }
}

TEST(CentroidIndex, NearlyAlwaysFindsTheNearest) {
  const Encoded seeds(normal_rows(5000, 8, 6), 8);
  const Encoded rows(normal_rows(3000, 8, 7), 8);
  Centroids centroids(8);
  for (size_t i = 0; i < seeds.size(); ++i) centroids.append(seeds.view().coded(), i);
  TestContext work;
  const std::vector<uint32_t> picks = all_picks(rows.size());
  const auto exact = CentroidPanel(centroids).label(work, rows.view().coded(), picks);
  const auto found = CentroidIndex(work, centroids).label(work, rows.view().coded(), picks);
  EXPECT_GT(std::transform_reduce(exact.begin(), exact.end(), found.begin(), 0, std::plus(),
                                  std::equal_to()),
            2940);
}

}  // namespace
}  // namespace akin::test
