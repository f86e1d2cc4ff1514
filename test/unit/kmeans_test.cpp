// k-means against plain Lloyd steps, and its independence of order, threads, memory and device.

#include <set>

#include "kernels/module.h"
#include "src/core/clustering/exact_sum.h"
#include "test/unit/clustering_support.h"

namespace akin::test {
namespace {

std::vector<uint32_t> plain_labels(const Rows& rows, const Rows& centroids, Metric metric) {
  std::vector<uint32_t> labels(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    double least = INFINITY;
    for (uint32_t label = 0; label < centroids.size(); ++label) {
      const double exact = distance(metric, rows[i], centroids[label]);
      if (exact < least) labels[i] = label;
      least = std::min(least, exact);
    }
  }
  return labels;
}

ClusterJob job_of(const Rows& rows, uint32_t k, Metric metric = Metric::kL2,
                  uint32_t iterations = 100) {
  return {{.method = Method::kKMeansLabels,
           .metric = metric,
           .dims = rows.dims,
           .k = k,
           .max_iterations = iterations,
           .tolerance = 0},
          {}};
}

Clustering run(const ClusterJob& job, const Rows& rows) {
  TestContext place;
  return cluster(place, job, rows.values);
}

class Labels : public EachTarget {};

TEST_P(Labels, AreThoseOfTheMetric) {
  std::mt19937 random(1);
  for (int shape = 0; Shape{shape} < Shape::kCount; ++shape) {
    for (const uint32_t dims : {1, 3, 8, 9, 70}) {
      for (const Metric metric : {Metric::kL2, Metric::kCosine}) {
        const Rows rows = job_rows(Shape{shape}, 150, dims, metric, random);
        const Rows centroids = job_rows(Shape{shape}, 1 + random() % 90, dims, metric, random);
        ClusterJob job = job_of(rows, centroids.size(), metric);
        job.settings.method = Method::kNearest;
        job.centroids = centroids.values;
        EXPECT_EQ(run(job, rows).labels, plain_labels(rows, centroids, metric))
            << shape << ", " << dims;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Labels, EachTarget::all(), EachTarget::name);

TEST(KMeans, SkipsNoPointThatShouldMove) {
  std::mt19937 random(2);
  for (int shape = 0; Shape{shape} < Shape::kCount; ++shape) {
    for (const auto& [dims, k] : {std::pair(2U, 5U), {3, 150}, {12, 20}, {10, 520}}) {
      const Metric metric = random() % 2 == 0 ? Metric::kL2 : Metric::kCosine;
      const Rows rows = job_rows(Shape{shape}, 3000, dims, metric, random);
      for (const uint32_t iterations : {2, 5, 9}) {
        const Clustering found = run(job_of(rows, k, metric, iterations), rows);
        ASSERT_TRUE(all_finite(found.centroids));
        EXPECT_EQ(found.labels, plain_labels(rows, {found.centroids, dims}, metric))
            << shape << ", " << dims << ", " << iterations;
      }
    }
  }
}

TEST(KMeans, TakesTheStepsOfLloyd) {
  std::mt19937 random(3);
  for (const uint32_t dims : {2, 20}) {
    const Rows rows = job_rows(Shape::kNormal, 2000, dims, Metric::kL2, random);
    ClusterJob job = job_of(rows, 12, Metric::kL2, 6);
    Rows centroids = rows.in_order(shuffled(12, random));
    job.centroids = centroids.values;
    for (int step = 0; step < 6; ++step) {
      const std::vector<uint32_t> labels = plain_labels(rows, centroids, Metric::kL2);
      std::vector<double> sums(centroids.values.size());
      for (size_t i = 0; i < rows.values.size(); ++i)
        sums[labels[i / dims] * dims + i % dims] += rows.values[i];
      for (size_t i = 0; i < sums.size(); ++i) {
        centroids.values[i] =
            static_cast<float>(sums[i] / static_cast<double>(std::ranges::count(labels, i / dims)));
      }
    }
    EXPECT_EQ(run(job, rows).centroids, centroids.values);
  }
}

TEST(KMeans, DependsOnTheSetAndTheSeedAlone) {
  std::mt19937 random(4);
  for (int shape = 0; Shape{shape} < Shape::kCount; ++shape) {
    for (const uint32_t dims : {2, 11}) {
      const Metric metric = shape % 2 == 0 ? Metric::kL2 : Metric::kCosine;
      const Rows rows = job_rows(Shape{shape}, 9000, dims, metric, random);
      const ClusterJob job = job_of(rows, 30, metric, 5);
      TestContext other(1 + shape % 4);
      other.has_memory = false;
      const Clustering expected = run(job, rows);
      kernels::cpu::instruction_set = supported_sets()[shape % supported_sets().size()];
      EXPECT_EQ(cluster(other, job, rows.in_order(shuffled(rows.size(), random)).values).centroids,
                expected.centroids)
          << shape << ", " << dims;
      kernels::cpu::instruction_set = supported_sets().back();
    }
  }
}

TEST(KMeans, IsTheSameOnAGpu) {
  const auto module = beside_tests("akin-emulator.so");
  const auto gpu = kernels::gpu::make_device(kernels::load_module(module).open(0));
  std::mt19937 random(5);
  for (const Metric metric : {Metric::kL2, Metric::kCosine}) {
    const Rows rows = job_rows(Shape::kNormal, 700, 19, metric, random);
    TestContext place;
    place.other = gpu.get();
    EXPECT_EQ(cluster(place, job_of(rows, 70, metric), rows.values).centroids,
              run(job_of(rows, 70, metric), rows).centroids);
  }
}

TEST(KMeans, FillsEmptyClusters) {
  std::mt19937 random(6);
  const Rows rows = job_rows(Shape::kNormal, 500, 2, Metric::kL2, random);
  ClusterJob job = job_of(rows, 6);
  job.centroids.assign(12, 1000);
  const std::vector<uint32_t> labels = run(job, rows).labels;
  EXPECT_EQ(std::set(labels.begin(), labels.end()).size(), 6);
}

TEST(KMeans, FindsRarePointsAmongDuplicates) {
  Rows rows{std::vector<float>(100000, 5), 1};
  rows.values[777] = 9;
  rows.values[888] = 1;
  EXPECT_EQ(run(job_of(rows, 4), rows).centroids, (std::vector<float>{1, 5, 9}));
}

TEST(KMeans, FindsEveryBlobAndOutlier) {
  std::mt19937 random(7);
  for (const uint32_t dims : {2, 16}) {
    constexpr uint32_t kBlobs = 60;
    constexpr uint32_t kOutliers = 4;
    const Rows centres = job_rows(Shape::kNormal, kBlobs + kOutliers, dims, Metric::kL2, random);
    Rows rows = job_rows(Shape::kNormal, 40000, dims, Metric::kL2, random);
    const auto blob_of = [](size_t row) { return row < kOutliers ? kBlobs + row : row % kBlobs; };
    for (size_t i = 0; i < rows.values.size(); ++i)
      rows.values[i] += 10000 * centres[blob_of(i / dims)][i % dims];
    const std::vector<uint32_t> labels = run(job_of(rows, kBlobs + kOutliers), rows).labels;
    std::set<std::pair<size_t, uint32_t>> pairs;
    for (size_t i = 0; i < labels.size(); ++i) pairs.emplace(blob_of(i), labels[i]);
    EXPECT_EQ(pairs.size(), kBlobs + kOutliers) << dims;
  }
}

TEST(ExactSum, LosesNothingAcrossScales) {
  std::mt19937 random(8);
  const Rows rows{make_rows(Shape::kExtreme, 200, 5, random), 5};
  const std::vector<float> kept{1e-45F, -3e38F, 1, 0.1F, 0};
  ExactSum sum;
  std::vector<float> buffer;
  for (size_t i = 0; i < rows.size(); ++i) sum.add(rows[i], 1, buffer);
  sum.add(kept, 1, buffer);
  for (const uint32_t i : shuffled(rows.size(), random)) sum.add(rows[i], -1, buffer);
  std::vector<double> total(5);
  sum.total(total);
  EXPECT_EQ(total, std::vector<double>(kept.begin(), kept.end()));
  EXPECT_EQ(sum.count, 1);
}

}  // namespace
}  // namespace akin::test
