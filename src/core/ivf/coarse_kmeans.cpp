#include "src/core/ivf/coarse_kmeans.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/cpu/elements.h"
#include "kernels/cpu/scan/quantise.h"
#include "kernels/cpu/sums.h"

namespace akin {
namespace {

constexpr size_t kRowsPerCentroid = 48;
constexpr int kSteps = 8;
constexpr size_t kMostPicks = 16384;

/// Centroids are offsets from the rows' centre.
class CoarseKMeans {
 public:
  CoarseKMeans(ExecutionContext& work, const EncodedRows& input, size_t cells)
      : work_(work),
        input_(input),
        dims_(input.dims()),
        centroids_(cells * dims_),
        counts_(cells) {}

  /// Moves each centroid to the mean of its rows. One that has none stays.
  void average(std::span<const uint32_t> rows, std::span<const uint32_t> labels) {
    std::ranges::fill(counts_, 0);
    for (const uint32_t label : labels) ++counts_[label];
    for (size_t cell = 0; cell < counts_.size(); ++cell) {
      if (counts_[cell] > 0) std::fill_n(centroid(cell), dims_, 0);
    }
    work_.in_steps(rows.size(), 64 * dims_, [&](size_t first, size_t last) {
      for (size_t i = first; i < last; ++i) {
        const float scale =
            input_.rows[rows[i]].terms.scale / static_cast<float>(counts_[labels[i]]);
        kernels::cpu::add_codes(centroid(labels[i]), input_.codes(rows[i]).data(), scale, dims_,
                                centroid(labels[i]));
      }
    });
  }

  std::vector<uint32_t> label(std::span<const uint32_t> rows) {
    const auto cells = static_cast<uint32_t>(counts_.size());
    std::vector<std::byte> panel(vector_block_bytes(dims_, cells));
    std::vector<int8_t> codes(kernels::padded_dims(dims_));
    const std::vector<float> zero(dims_);
    for (uint32_t cell = 0; cell < cells; ++cell) {
      const auto quantised =
          kernels::cpu::quantise(centroid(cell), zero.data(), dims_, codes.data());
      store_row(panel.data(), cell,
                {quantised.scale, quantised.code_norm, 0, quantised.code_norm, 0}, codes);
    }

    const size_t blocks = kernels::blocks_for(cells);
    std::vector<uint32_t> labels(rows.size());
    std::vector<kernels::Shortlist> lists;
    std::vector<kernels::RowMask> masks;
    work_.in_steps(rows.size(), (cells + 256) * (dims_ + 64), [&](size_t first, size_t last) {
      for (size_t count = 0; first < last; first += count) {
        count = std::min(kMostPicks, last - first);
        lists.resize(count);
        masks.resize(count * blocks);
        work_.device().shortlist({dims_,
                                  {panel.data(), cells},
                                  input_.points,
                                  rows.subspan(first, count),
                                  lists,
                                  masks});
        for (size_t i = 0; i < count; ++i) {
          size_t block = 0;
          while (masks[i * blocks + block] == 0) ++block;
          labels[first + i] =
              block * kernels::kBlockRows + std::countr_zero(masks[i * blocks + block]);
        }
      }
    });
    return labels;
  }

  /// The cells that have rows, each followed by the nearest that is left.
  std::vector<uint32_t> tour() {
    std::vector<uint32_t> order;
    for (uint32_t cell = 0; cell < counts_.size(); ++cell) {
      if (counts_[cell] > 0) order.push_back(cell);
    }
    std::vector<double> squares;
    for (auto at = order.begin(); at + 1 < order.end(); ++at) {
      work_.pause();
      squares.clear();
      for (auto other = at + 1; other != order.end(); ++other) {
        squares.push_back(kernels::cpu::float32_sums().squared_difference(centroid(*at),
                                                                          centroid(*other), dims_));
      }
      std::iter_swap(at + 1, at + 1 + (std::ranges::min_element(squares) - squares.begin()));
    }
    return order;
  }

  float* centroid(size_t cell) { return &centroids_[cell * dims_]; }
  std::vector<size_t>& counts() { return counts_; }

 private:
  ExecutionContext& work_;
  const EncodedRows& input_;
  uint32_t dims_;
  std::vector<float> centroids_;
  std::vector<size_t> counts_;
};

}  // namespace

Partition partition(ExecutionContext& work, const EncodedRows& input, std::vector<uint32_t> rows,
                    size_t cells, size_t held_out) {
  CoarseKMeans kmeans(work, input, cells);
  std::vector<uint32_t> labels(cells);
  std::iota(labels.begin(), labels.end(), 0);
  kmeans.average(std::span(rows).first(cells), labels);

  // In their stored order, which reads a temporary file straight through.
  const std::span shaping = std::span(rows).first(rows.size() - held_out);
  std::vector<uint32_t> sample(
      shaping.begin(),
      shaping.begin() + static_cast<ptrdiff_t>(std::min(shaping.size(), kRowsPerCentroid * cells)));
  std::ranges::sort(sample);
  for (int step = 0; step < kSteps && cells > 1; ++step)
    kmeans.average(sample, kmeans.label(sample));
  std::vector<bool> taken(input.rows.size());
  for (const uint32_t row : rows) taken[row] = true;
  rows.clear();
  for (uint32_t row = 0; row < taken.size(); ++row) {
    if (taken[row]) rows.push_back(row);
  }
  labels = kmeans.label(rows);

  std::vector<size_t>& places = kmeans.counts();
  std::ranges::fill(places, 0);
  for (const uint32_t label : labels) ++places[label];
  Partition result{{}, std::vector<uint32_t>(rows.size()), {}};
  for (const uint32_t cell : kmeans.tour()) {
    const size_t first = result.ends.empty() ? 0 : result.ends.back();
    result.ends.push_back(first + std::exchange(places[cell], first));
    std::transform(input.centre.values.begin(), input.centre.values.end(), kmeans.centroid(cell),
                   std::back_inserter(result.centroids), std::plus());
  }
  for (size_t i = 0; i < rows.size(); ++i) result.rows[places[labels[i]]++] = rows[i];
  return result;
}

}  // namespace akin
