// How the CPU device spreads alignments over its threads.

#include <cassert>

#include "kernels/cpu/batch.h"
#include "kernels/cpu/device.h"
#include "kernels/cpu/striped.h"

namespace akin::kernels::cpu {
namespace {

/// With fewer rows or columns, a block's fixed costs would show.
constexpr size_t kSmallestSide = 256;

/// Of a query against one vector of targets. A core takes 45 ms for so many in 8 bits, and twice as
/// long again if their scores then need 16.
constexpr uint64_t kMaxTaskCells = uint64_t{1} << 26;
/// Targets that not even 16 bits can hold are scored one by one, which takes about so much longer.
constexpr uint64_t kWideSlowdown = 4;

uint64_t vectors_in_a_batch(InstructionSet set) {
  switch (set) {
    case InstructionSet::kAvx512:
      return 1;
    case InstructionSet::kAvx2:
      return 2;
    case InstructionSet::kScalar:
      return kBatchLanes;
    default:
      return 4;
  }
}

}  // namespace

bool splits_batch(const Scoring& scoring, uint64_t query_length, uint64_t longest_target,
                  InstructionSet set) {
  const bool may_be_wide =
      scoring.local ? std::min(query_length, longest_target) * scoring.best_match >= UINT16_MAX
                    : !scoring.fits_16_bits(query_length, longest_target);
  return query_length * longest_target * vectors_in_a_batch(set) *
             (may_be_wide ? kWideSlowdown : 1) >
         kMaxTaskCells;
}

std::vector<int32_t> CpuDevice::score_batches(const Scoring& scoring, Residues query,
                                              std::span<const Batch> batches) {
  struct Task {
    Batch batch;
    size_t first_score;
  };
  std::vector<Task> tasks;
  size_t count = 0;
  for (const Batch& batch : batches) {
    assert(!batch.lengths.empty() && std::ranges::is_sorted(batch.lengths, std::greater()));
    const size_t lanes =
        splits_batch(scoring, query.size(), batch.lengths.front()) ? 1 : batch.lengths.size();
    for (size_t lane = 0; lane < batch.lengths.size(); lane += lanes, count += lanes)
      tasks.push_back(
          {{batch.residues + lane, batch.stride, batch.lengths.subspan(lane, lanes)}, count});
  }
  // The longest first, so that the threads finish together.
  std::ranges::sort(tasks, std::greater(),
                    [](const Task& task) { return task.batch.lengths.front(); });

  std::vector<int32_t> scores(count);
  pool_->run(tasks.size(), [&](size_t i, size_t /*thread*/) {
    score_batch(scoring, query, tasks[i].batch, &scores[tasks[i].first_score]);
  });
  return scores;
}

std::vector<int32_t> CpuDevice::score_pairs(const Scoring& scoring, Residues residues,
                                            std::span<const Pair> pairs) {
  std::vector<int32_t> scores(pairs.size());
  pool_->run(pairs.size(), [&](size_t i, size_t /*thread*/) {
    scores[i] = score_pair(scoring, residues.subspan(pairs[i].query, pairs[i].query_length),
                           residues.subspan(pairs[i].target, pairs[i].target_length));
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
