// How the CPU device spreads alignments over its threads.

#include <numeric>
#include <thread>

#include "kernels/cpu/align/batch.h"
#include "kernels/cpu/align/striped.h"
#include "kernels/cpu/device.h"

namespace akin::kernels::cpu {
namespace {

/// With fewer rows or columns, a block's fixed costs would show.
constexpr size_t kSmallestSide = 256;

}  // namespace

std::vector<int32_t> CpuDevice::score_batches(const Scoring& scoring, Residues query,
                                              std::span<const Batch> batches) {
  std::vector<size_t> offsets{0};
  for (const Batch& batch : batches) offsets.push_back(offsets.back() + batch.lengths.size());
  // The longest first, so that the threads finish together.
  std::vector<size_t> order(batches.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](size_t i) { return batches[i].lengths.front(); });

  std::vector<int32_t> scores(offsets.back());
  std::vector<BatchContext> contexts(pool_->size(), {pause_});
  pool_->run(order.size(), [&](size_t task, size_t thread) {
    score_batch(scoring, query, batches[order[task]], &scores[offsets[order[task]]],
                contexts[thread]);
  });
  return scores;
}

std::vector<int32_t> CpuDevice::score_pairs(const Scoring& scoring, Residues residues,
                                            std::span<const Pair> pairs) {
  std::vector<int32_t> scores(pairs.size());
  pool_->run(pairs.size(), [&](size_t i, size_t /*thread*/) {
    scores[i] = score_pair(scoring, residues.subspan(pairs[i].query, pairs[i].query_length),
                           residues.subspan(pairs[i].target, pairs[i].target_length), pause_);
  });
  return scores;
}

/// Each thread takes a strip of rows, and follows the strip above it across the columns.
Peak CpuDevice::sweep(const Scoring& scoring, const Tile& tile) {
  const size_t threads = pool_->size();
  const size_t thread_rows = std::max(kSmallestSide, (tile.query.size() + threads - 1) / threads);
  const size_t rows = even_part(thread_rows, kBlockSide);
  const size_t columns =
      threads == 1 ? kBlockSide
                   : std::clamp(tile.target.size() / (4 * threads), kSmallestSide, kBlockSide);
  struct Strip {
    int32_t corner = 0;
    std::atomic<size_t> columns_done = 0;
    Peak peak;
  };
  std::vector<Strip> strips((tile.query.size() + rows - 1) / rows);
  for (size_t i = 0; i < strips.size(); ++i) {
    strips[i].corner = i == 0 ? tile.corner : tile.left[i * rows - 1].score;
  }
  // Tasks start in order, so the one that is waited for is always running.
  pool_->run(strips.size(), [&](size_t i, size_t /*thread*/) {
    const auto sweep_piece = [&](const Tile& block) {
      const Peak peak = sweep_block(scoring, block);
      strips[i].columns_done += block.target.size();
      return peak;
    };
    const auto await = [&](size_t needed) {
      while (i > 0 && strips[i - 1].columns_done < needed) std::this_thread::yield();
    };
    strips[i].peak =
        sweep_strip(tile, i * rows, rows, strips[i].corner, columns, sweep_piece, await);
  });
  Peak peak;
  for (const Strip& strip : strips) peak.raise(strip.peak);
  return peak;
}

}  // namespace akin::kernels::cpu
