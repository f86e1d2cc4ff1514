// The vector scan on a GPU, in stages. The first filters a few blocks from all over the rows. Each
// later one filters many times more, under the threshold that the trim before it found, and so lets
// through only a few times the keys that are wanted. All are queued at once. Under masks, the
// stages divide only the blocks that have live rows.
//
// Rows that are ordered against the stages can overflow a query's buffer. Its threshold still
// holds, and has fallen, so the scan runs again from there.

#include <stdexcept>
#include <utility>

#include "kernels/gpu/device.h"

namespace akin::kernels::gpu {
namespace {

/// A buffer holds this many times the keys that a stage is expected to let through.
constexpr size_t kSpare = 3;
/// One group of threads trims a query's keys. With more, the host does.
constexpr size_t kMaxTrimmedKeys = size_t{1} << 20;

struct Stages {
  Stages(size_t count, uint32_t blocks, const Tuning& tuning) {
    const size_t rows = size_t{blocks} * kBlockRows;
    most = std::min(count, rows);
    growth = std::min<size_t>(std::max(tuning.stage_growth, 2U), kMaxTrimmedKeys / (kSpare * most));
    capacity = std::clamp<size_t>(tuning.first_stage_rows, 2 * kBlockRows, kMaxTrimmedKeys);
    capacity = growth < 2 ? rows : std::min(rows, std::max(capacity, kSpare * growth * most));
    while (groups_for(blocks, first_step) * kBlockRows > capacity) first_step *= growth;
  }

  bool trims() const { return capacity <= kMaxTrimmedKeys; }

  size_t most;  ///< keys that are kept
  size_t growth;
  size_t capacity;
  size_t first_step = 1;
};

/// Empty also for a job that has no masks.
std::vector<MaskedBlock> masked_blocks(const ScanJob& job) {
  std::vector<MaskedBlock> blocks;
  if (job.masks.empty()) return blocks;
  for (const ScanPart& part : job.parts) {
    for (uint32_t block = 0; block < blocks_for(part.rows); ++block) {
      if (const RowMask rows = job.live_rows(part, block); rows != 0)
        blocks.push_back({rows, part.first_block + block});
    }
  }
  return blocks;
}

void filter(Transfer& transfer, FilterArguments arguments, size_t positions, const Tuning& tuning) {
  const bool many = arguments.queries >= tuning.many_queries;
  const size_t tiles = groups_for(arguments.queries, many ? kTileQueries : kFewQueries);
  const size_t most = many ? kMaxGridSide * kGroupTiles / tiles : kMaxGridSide * kGroupBlocks;
  for (size_t first = 0; first < positions; first += most) {
    const size_t count = std::min(most, positions - first);
    arguments.first = first;
    arguments.last = first + count;
    if (many) {
      transfer.launch(Kernel::kFilterMany, {groups_for(count * tiles, kGroupTiles)}, arguments);
    } else {
      transfer.launch(arguments.queries == 1 ? Kernel::kFilterOne : Kernel::kFilterFew,
                      {groups_for(count, kGroupBlocks), tiles}, arguments);
    }
  }
}

}  // namespace

ScanResult GpuDevice::scan(const ScanJob& job) {
  const size_t queries = job.selections.size();
  ScanResult result{std::vector<std::vector<Key>>(queries)};
  const std::vector<MaskedBlock> live = masked_blocks(job);
  const uint32_t blocks = job.masks.empty() ? job.blocks() : live.size();
  if (blocks == 0) return result;

  const Stages stages(std::ranges::max(job.selections, {}, &Selection::count).count, blocks,
                      tuning_);
  std::vector<QueryState> wanted;
  for (const Selection& selection : job.selections)
    wanted.push_back({~Key{0}, selection.limit, selection.count, 0, 0});

  bool overflowed = false;
  const auto start = [&](Transfer& transfer, size_t first, size_t last) -> Finish {
    const size_t count = last - first;
    const auto parts = transfer.input(job.parts);
    const auto masked = transfer.input<MaskedBlock>(live);
    const auto terms = transfer.input(job.terms);
    const auto codes = transfer.input(job.codes);
    const auto states = transfer.input<QueryState>(std::span(wanted).subspan(first, count));
    const size_t kept = stages.trims() ? stages.most : stages.capacity;
    const auto best = transfer.output<Key>(count * kept);
    const auto keys = stages.trims() ? transfer.scratch<Key>(count * stages.capacity) : best;
    transfer.upload();

    FilterArguments arguments{.parts = transfer.on_device(parts),
                              .masked = live.empty() ? nullptr : transfer.on_device(masked),
                              .terms = transfer.on_device(terms) + first,
                              .codes = reinterpret_cast<const int*>(transfer.on_device(codes)) +
                                       first * steps_for(job.dims),
                              .states = transfer.on_device(states),
                              .keys = transfer.on_device(keys),
                              .capacity = static_cast<uint32_t>(stages.capacity),
                              .part_count = static_cast<uint32_t>(job.parts.size()),
                              .dims = job.dims,
                              .queries = static_cast<uint32_t>(count),
                              .frame_queries = static_cast<uint32_t>(queries),
                              .first = 0,
                              .last = 0,
                              .step = static_cast<uint32_t>(stages.first_step),
                              .skip = 0};
    for (size_t done = 0;; arguments.step /= stages.growth, arguments.skip = stages.growth - 1) {
      const size_t through = groups_for(blocks, arguments.step);
      filter(transfer, arguments, through - std::exchange(done, through), tuning_);
      if (stages.trims()) {
        transfer.launch(Kernel::kTrim, {count},
                        TrimArguments{arguments.states, arguments.keys, transfer.on_device(best),
                                      arguments.capacity, static_cast<uint32_t>(kept)});
      }
      if (arguments.step == 1) break;
    }
    transfer.download(states);

    return [&, first, count, kept, states, best] {
      for (size_t i = 0; i < count; ++i) {
        const QueryState& state = transfer.on_host(states)[i];
        if (state.found > kept ||
            (state.overflowed != 0 && state.threshold >= wanted[first + i].threshold)) {
          throw std::runtime_error("the device selected the wrong number of rows");
        }
        overflowed = overflowed || state.overflowed != 0;
        wanted[first + i] = {state.threshold, state.limit, state.count, 0, 0};
        const std::span found = transfer.on_host(best).subspan(i * kept, state.found);
        std::vector<Key>& sorted = result.keys[first + i];
        sorted.assign(found.begin(), found.end());
        std::ranges::sort(sorted);
        sorted.resize(std::min<size_t>(sorted.size(), state.count));
      }
    };
  };
  do {
    overflowed = false;
    in_pieces(queries,
              std::clamp<size_t>(scratch_bytes() / sizeof(Key) / stages.capacity, 1, kMaxGridSide),
              start);
  } while (overflowed);
  return result;
}

}  // namespace akin::kernels::gpu
