#include "kernels/selftest/points_trial.h"

#include <algorithm>
#include <random>

#include "kernels/reference/points.h"

namespace akin::kernels {
namespace {

class Trial {
 public:
  Trial(Device& device, const PointsTrial& trial)
      : device_(device),
        size_(trial),
        random_(trial.seed + 1),
        blocks_(blocks_for(trial.rows) * block_bytes(trial.dims)),
        points_(trial.points * point_bytes(trial.dims)) {
    for (uint32_t row = 0; row < trial.rows; ++row) {
      std::byte* block = &blocks_[row / kBlockRows * block_bytes(trial.dims)];
      const PointTerms terms =
          draw([&](uint32_t dim) { return block + code_offset(row % kBlockRows, dim); });
      reinterpret_cast<BlockHeader*>(block)->set(
          row % kBlockRows, {terms.scale, terms.norm * 1.01F, terms.error, terms.norm, 0});
    }
    for (size_t at = 0; at < points_.size(); at += point_bytes(trial.dims)) {
      *reinterpret_cast<PointTerms*>(&points_[at]) =
          draw([&](uint32_t dim) { return &points_[at + sizeof(PointTerms) + dim]; });
    }
    placed_blocks_ = device.upload(blocks_);
  }

  bool shortlists_agree() {
    std::vector<uint32_t> picks(size_.points);
    for (uint32_t& pick : picks) pick = random_() % size_.points;
    const auto run = [&](const std::byte* blocks, const std::byte* points, auto shortlist) {
      std::pair out{std::vector<Shortlist>(picks.size()),
                    std::vector<RowMask>(picks.size() * blocks_for(size_.rows), 1)};
      shortlist({size_.dims, {blocks, size_.rows}, points, picks, out.first, out.second});
      return out;
    };
    const DeviceBytes placed = device_.upload(points_);
    return run(blocks_.data(), points_.data(), reference::shortlist) ==
           run(placed_blocks_.get(), placed.get(),
               [&](const ShortlistJob& job) { device_.shortlist(job); });
  }

  bool contacts_agree() {
    std::vector<uint32_t> blocks;
    for (uint32_t block = blocks_for(size_.rows); block > 0; block /= 2)
      blocks.push_back(block - 1);
    const float typical = 0.6F * static_cast<float>(size_.dims);
    std::vector<float> reaches(blocks.size() * kBlockRows);
    for (float& reach : reaches) reach = typical * between(0.5F, 1.5F);
    const auto run = [&](const std::byte* rows, auto find_contacts) {
      std::vector<Contacts> contacts(blocks.size() * size_.points, {1, 1});
      find_contacts({size_.dims, {rows, size_.rows}, blocks, reaches, typical, points_, contacts});
      return contacts;
    };
    return run(blocks_.data(), reference::find_contacts) ==
           run(placed_blocks_.get(), [&](const ContactJob& job) { device_.find_contacts(job); });
  }

  bool distances_agree(Metric metric) {
    const std::vector<float> a = vectors(size_.points);
    const std::vector<float> b = vectors(size_.rows);
    const size_t stride = size_.rows + 3;
    std::vector<float> expected(size_.points * stride);
    std::vector<float> cells = expected;
    reference::measure({metric, size_.dims, a, b, expected.data(), stride});
    device_.measure({metric, size_.dims, a, b, cells.data(), stride});
    return std::ranges::equal(cells, expected, [](float x, float y) {
      return x == y || (std::isnan(x) && std::isnan(y));
    });
  }

  bool unit_vectors_agree() {
    std::vector<float> expected = vectors(size_.rows);
    std::vector<float> units = expected;
    reference::normalise(size_.dims, expected);
    device_.normalise(size_.dims, units);
    return units == expected;
  }

 private:
  float between(float low, float high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

  template <class CodeAt>
  PointTerms draw(CodeAt code_at) {
    PointTerms terms{.scale = between(0.005F, 0.01F)};
    float square = 0;
    for (uint32_t dim = 0; dim < size_.dims; ++dim) {
      const int code = std::uniform_int_distribution(-127, 127)(random_);
      *code_at(dim) = static_cast<std::byte>(code);
      terms.code_sum += code;
      square += static_cast<float>(code * code);
    }
    terms.norm = terms.scale * std::sqrt(square);
    terms.error = between(0, 1) < 0.02F ? INFINITY : terms.norm * between(0, 0.02F);
    return terms;
  }

  /// Of very different sizes; the second is zero.
  std::vector<float> vectors(size_t count) {
    std::vector<float> values(count * size_.dims);
    for (size_t i = 0; i < count; ++i) {
      const float scale = i == 1 ? 0 : std::exp2(random_() % 8 == 0 ? between(-140, 100) : 0);
      std::generate_n(&values[i * size_.dims], size_.dims, [&] { return scale * between(-1, 1); });
    }
    return values;
  }

  Device& device_;
  PointsTrial size_;
  std::minstd_rand random_;
  std::vector<std::byte> blocks_;
  std::vector<std::byte> points_;
  DeviceBytes placed_blocks_;
};

}  // namespace

bool agrees(Device& device, const PointsTrial& trial) {
  Trial run(device, trial);
  return run.shortlists_agree() && run.contacts_agree() && run.unit_vectors_agree() &&
         std::ranges::all_of(kAllMetrics,
                             [&run](Metric metric) { return run.distances_agree(metric); });
}

}  // namespace akin::kernels
