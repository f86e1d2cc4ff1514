// Whole clustering jobs that stay resident on a GPU, against the same jobs on the CPU.

#include "kernels/gpu/tuning.h"
#include "kernels/module.h"
#include "test/unit/clustering_support.h"

namespace akin::test {
namespace {

/// Counts the device's memory that a job gets, and cancels it at a chosen pause.
class GpuContext final : public ExecutionContext {
 public:
  struct Cancelled {};

  explicit GpuContext(kernels::Device& gpu) : gpu_(gpu) {}

  kernels::Device& device() override { return gpu_; }
  kernels::cpu::ThreadPool& threads() override { return threads_; }
  void pause() override {
    if (++pauses == last_pause) throw Cancelled();
  }
  bool claim(size_t bytes) override {
    if (claimed + bytes > limit) return false;
    claimed += bytes;
    return true;
  }

  size_t limit = SIZE_MAX;
  size_t claimed = 0;
  size_t pauses = 0;
  size_t last_pause = 0;

 private:
  kernels::Device& gpu_;
  kernels::cpu::ThreadPool threads_{2};
};

class Resident : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      const kernels::Backend backend =
          kernels::load_module(beside_tests("akin-" + GetParam() + ".so"));
      if (backend.discover().empty()) throw std::runtime_error("there is no device");
      gpu_ = kernels::gpu::make_device(backend.open(0));
    } catch (const std::exception& error) {
      GTEST_SKIP() << error.what();  // the conformance tests say whether that is a failure
    }
  }

  /// Real GPUs take more rows, at which their groups race.
  static size_t scaled(size_t rows) { return GetParam() == "emulator" ? rows : 20 * rows; }

  static ClusterJob kmeans_job(const Rows& rows, Metric metric, uint32_t k) {
    return {{.method = Method::kKMeansLabels,
             .metric = metric,
             .dims = rows.dims,
             .k = k,
             .max_iterations = 6},
            {}};
  }

  /// Its eps is the distance from the first row to its neighbour of this rank.
  static ClusterJob dbscan_job(const Rows& rows, Metric metric, size_t rank, uint32_t min_points) {
    std::vector<double> distances;
    for (size_t i = 0; i < rows.size(); ++i)
      distances.push_back(distance(metric, rows[0], rows[i]));
    std::ranges::sort(distances);
    return {{.method = Method::kDbscan,
             .metric = metric,
             .dims = rows.dims,
             .min_points = min_points,
             .eps = distances[rank]},
            {}};
  }

  /// Returns the bytes that the job claimed.
  size_t expect_the_cpus(const ClusterJob& job, const Rows& rows, size_t limit = SIZE_MAX) {
    TestContext cpu;
    GpuContext gpu(*gpu_);
    gpu.limit = limit;
    const Clustering expected = cluster(cpu, job, rows.values);
    const Clustering found = cluster(gpu, job, rows.values);
    EXPECT_EQ(found.centroids, expected.centroids);
    EXPECT_EQ(found.labels, expected.labels);
    return gpu.claimed;
  }

  std::unique_ptr<kernels::Device> gpu_;
  std::mt19937 random_{1};
};

TEST_P(Resident, KMeansIsTheCpusOnEveryShape) {
  for (int shape = 0; Shape{shape} < Shape::kCount; ++shape) {
    for (const Metric metric : {Metric::kL2, Metric::kCosine}) {
      SCOPED_TRACE(testing::Message() << shape << ", " << static_cast<int>(metric));
      const Rows rows = job_rows(Shape{shape}, scaled(300), 9 + 11 * shape, metric, random_);
      EXPECT_GT(expect_the_cpus(kmeans_job(rows, metric, 2 + 3 * shape), rows),
                rows.values.size() * sizeof(float));
    }
  }
}

TEST_P(Resident, KMeansRestartsEmptyClustersAndStopsAsTheCpuDoes) {
  const Rows rows = job_rows(Shape::kNormal, scaled(400), 10, Metric::kL2, random_);
  for (const double tolerance : {0.0, 0.1, 1e9}) {
    ClusterJob job = kmeans_job(rows, Metric::kL2, 5);
    job.settings.tolerance = tolerance;
    job.settings.max_iterations = 100;
    job.centroids.assign(50, 1000);
    expect_the_cpus(job, rows);
  }
  const Rows few = rows.in_order(std::vector<uint32_t>{3, 1, 3, 2, 1});
  expect_the_cpus(kmeans_job(few, Metric::kL2, 4), few);
}

TEST_P(Resident, KMeansSeedsAgainForStragglers) {
  Rows rows = job_rows(Shape::kNormal, 9000, 9, Metric::kL2, random_);
  for (size_t i = 0; i < 6; ++i) rows.values[i * 1000] = 1e4;
  ClusterJob job = kmeans_job(rows, Metric::kL2, 8);
  job.settings.max_iterations = 1;
  expect_the_cpus(job, rows);
}

TEST_P(Resident, DbscanIsTheCpusOnEveryShape) {
  for (int shape = 0; Shape{shape} < Shape::kCount; ++shape) {
    const Metric metric = std::array{Metric::kL2, Metric::kCosine, Metric::kL1}[shape % 3];
    const Rows rows = job_rows(Shape{shape}, scaled(300), 9 + 11 * shape, metric, random_);
    for (const auto& [rank, min_points] : {std::pair(0, 1), {2, 2}, {4, 5}, {200, 4}, {60, 80}}) {
      SCOPED_TRACE(testing::Message() << shape << ", " << rank);
      EXPECT_GT(expect_the_cpus(dbscan_job(rows, metric, rank, min_points), rows),
                rows.values.size() * sizeof(float));
    }
  }
}

TEST_P(Resident, JobsAreTheSameInSmallPieces) {
  setenv(kernels::gpu::kTuningVariable, "piece_kb=1", 1);
  SetUp();
  unsetenv(kernels::gpu::kTuningVariable);
  const Rows rows = job_rows(Shape::kNormal, 1500, 12, Metric::kL2, random_);
  expect_the_cpus(kmeans_job(rows, Metric::kL2, 150), rows);
  expect_the_cpus(dbscan_job(rows, Metric::kL2, 5, 4), rows);
}

TEST_P(Resident, JobsPastTheLimitKeepTheirPointsOnTheHost) {
  const Rows rows = job_rows(Shape::kNormal, 500, 20, Metric::kL2, random_);
  for (const ClusterJob& job :
       {kmeans_job(rows, Metric::kL2, 70), dbscan_job(rows, Metric::kL2, 5, 4)}) {
    const size_t vector_bytes = rows.values.size() * sizeof(float);
    EXPECT_LT(expect_the_cpus(job, rows, vector_bytes), vector_bytes);
  }
}

TEST_P(Resident, ACancelledJobLeavesTheDeviceUsable) {
  const Rows rows = job_rows(Shape::kNormal, 300, 20, Metric::kL2, random_);
  for (const ClusterJob& job :
       {kmeans_job(rows, Metric::kL2, 40), dbscan_job(rows, Metric::kL2, 5, 4)}) {
    for (const size_t pause : {1, 2, 3, 4}) {
      GpuContext gpu(*gpu_);
      gpu.last_pause = pause;
      EXPECT_THROW(cluster(gpu, job, rows.values), GpuContext::Cancelled);
    }
    expect_the_cpus(job, rows);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Resident, testing::Values("emulator", "cuda", "hip"),
                         [](const auto& named) { return named.param; });

}  // namespace
}  // namespace akin::test
