#include "kernels/gpu/scan_stages.h"

#include <utility>

namespace akin::kernels::gpu {
namespace {

/// The first stage has at least this many times the keys that a later one should let through.
constexpr size_t kSpare = 3;
/// A buffer holds so many first stages. Rows lie in cells, so a sample of whole blocks can miss a
/// query's neighbourhood, and then the next stage lets through several times its share.
constexpr size_t kBufferedStages = 3;
/// One group of threads trims a query's keys. With more, the host does.
constexpr size_t kMaxTrimmedKeys = size_t{1} << 20;
/// The wide filter loads its queries anew for each frame, which takes as long as a few blocks.
constexpr size_t kWideBlocksPerFrame = 4;

}  // namespace

ScanStages::ScanStages(const Properties& properties, const Tuning& tuning, size_t count,
                       uint32_t blocks)
    : properties_(properties), tuning_(tuning), blocks_(blocks) {
  const size_t rows = size_t{blocks} * kBlockRows;
  most_ = std::min(count, rows);
  growth_ = std::min<size_t>(std::max(tuning.stage_growth, 2U), kMaxTrimmedKeys / (kSpare * most_));
  capacity_ = rows;
  if (growth_ < 2) return;
  const size_t first_rows =
      std::clamp<size_t>(std::max<size_t>(tuning.first_stage_rows, kSpare * growth_ * most_),
                         2 * kBlockRows, kMaxTrimmedKeys);
  while (groups_for(blocks, first_step_) * kBlockRows > first_rows) first_step_ *= growth_;
  capacity_ = std::min({rows, kBufferedStages * first_rows, kMaxTrimmedKeys});
}

bool ScanStages::trims() const {
  return capacity_ <= kMaxTrimmedKeys;
}

void ScanStages::launch(Transfer& transfer, FilterArguments arguments, Key* best) const {
  arguments.step = first_step_;
  for (size_t done = 0;; arguments.step /= growth_, arguments.skip = growth_ - 1) {
    const size_t through = groups_for(blocks_, arguments.step);
    filter(transfer, arguments, through - std::exchange(done, through));
    if (trims()) {
      transfer.launch(Kernel::kTrim, {arguments.queries},
                      TrimArguments{arguments.states, arguments.keys, best, arguments.capacity,
                                    static_cast<uint32_t>(most_)});
    }
    if (arguments.step == 1) return;
  }
}

void ScanStages::filter(Transfer& transfer, FilterArguments arguments, size_t positions) const {
  const bool many = arguments.queries >= tuning_.many_queries && arguments.list_starts == nullptr;
  if (many && filter_wide(transfer, arguments, positions)) return;
  const size_t each = many ? 1 : kGroupBlocks;
  for (size_t first = 0; first < positions; first = arguments.last) {
    arguments.first = first;
    arguments.last = std::min(positions, first + kMaxGridSide * each);
    transfer.launch(many ? Kernel::kFilterMany : Kernel::kFilterOne,
                    {groups_for(arguments.queries, many ? kManyQueries : 1),
                     groups_for(arguments.last - first, each)},
                    arguments);
  }
}

/// Returns whether the wide filter suits the stage. It never suits the first, which appends every
/// row and needs all the threads that it can get to hide that.
bool ScanStages::filter_wide(Transfer& transfer, FilterArguments arguments,
                             size_t positions) const {
  const size_t fitting = kWideTileBytes / (query_steps(steps_for(arguments.dims)) * kStepDims);
  if (!properties_.has(kWideKernels) || arguments.queries < tuning_.wide_queries ||
      arguments.skip == 0 || fitting < kWideQueries / 2)
    return false;
  const bool is_half = fitting < kWideQueries || arguments.queries <= kWideQueries / 2;
  const size_t tiles = groups_for(arguments.queries, is_half ? kWideQueries / 2 : kWideQueries);
  const size_t groups = std::max<size_t>(1, properties_.multiprocessors / tiles);
  if (positions < groups * kWideBlocksPerFrame * arguments.frames) return false;
  arguments.first = 0;
  arguments.last = positions;
  transfer.launch(is_half ? Kernel::kFilterHalfWide : Kernel::kFilterWide, {tiles, groups},
                  arguments);
  return true;
}

}  // namespace akin::kernels::gpu
