#include "src/core/clustering/resident_steps.h"

#include "src/core/clustering/resident.h"

namespace akin {

ResidentSteps::ResidentSteps(ExecutionContext& work, const Points& points,
                             kernels::ResidentKMeans& device, size_t k)
    : work_(work), points_(points), device_(device), k_(k) {}

std::vector<float>& ResidentSteps::centroids() {
  const Current current = std::exchange(current_, Current::kOnHost);
  if (current == Current::kOnHost) return centroids_;
  const size_t dims = points_.dims();
  in_copies(work_, k_, dims * sizeof(float), [&](size_t first, size_t count) {
    const std::span values = std::span(centroids_).subspan(first * dims, count * dims);
    current == Current::kMeans ? device_.read_means(first, values)
                               : device_.read_centroids(first, values);
  });
  return centroids_;
}

size_t ResidentSteps::assign() {
  const size_t dims = points_.dims();
  if (current_ != Current::kMeans) {
    const Floats values = centroids();
    in_copies(work_, k_, dims * sizeof(float), [&](size_t first, size_t count) {
      device_.write_means(first, values.subspan(first * dims, count * dims));
    });
  }
  current_ = Current::kAssigned;
  size_t moves = 0;
  in_tiles(work_, points_.size(), k_, dims, step_cost_,
           [&](size_t first, size_t last) { moves += device_.assign(first, last); });
  return moves;
}

const kernels::Means& ResidentSteps::update() {
  current_ = Current::kMeans;
  return device_.means();
}

std::vector<Drawn> ResidentSteps::farthest(size_t count, double square) {
  std::vector<double> squares = work_.filled<double>(points_.size());
  in_copies(work_, squares.size(), sizeof(double) + points_.dims() / 8,
            [&](size_t first, size_t size) {
              device_.read_squares(first, std::span(squares).subspan(first, size));
            });
  return find_farthest(work_, points_, count, square,
                       [&](size_t i, std::vector<float>& /*buffer*/) { return squares[i]; });
}

std::vector<uint32_t> ResidentSteps::take_labels() {
  std::vector<uint32_t> labels = work_.filled<uint32_t>(points_.size());
  in_copies(work_, labels.size(), sizeof(uint32_t), [&](size_t first, size_t count) {
    device_.read_labels(first, std::span(labels).subspan(first, count));
  });
  return labels;
}

}  // namespace akin
