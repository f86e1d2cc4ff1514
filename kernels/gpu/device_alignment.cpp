// Alignment on a GPU.

#include <ranges>

#include "kernels/gpu/device.h"

namespace akin::kernels::gpu {
namespace {

/// Each lane's scores against each letter of a target, so that one load serves all its rows.
void fill_profile(const Scoring& scoring, Residues query, uint32_t lanes,
                  std::span<uint64_t> profile) {
  auto* bytes = reinterpret_cast<int8_t*>(profile.data());
  for (size_t strip = 0; strip < profile.size() / (kLetters * lanes); ++strip) {
    for (uint32_t letter = 0; letter < kLetters; ++letter) {
      for (size_t row = strip * lanes * kLaneRows; row < (strip + 1) * lanes * kLaneRows; ++row) {
        *bytes++ = scoring.matrix[row < query.size() ? query[row] : 0][letter];
      }
    }
  }
}

/// For a GPU whose launches must be short: a task for each wave, and a few strips at a time.
void align_in_short_launches(Transfer& transfer, AlignArguments arguments,
                             std::span<const Task> tasks, size_t waves,
                             const Properties& properties) {
  const uint32_t strip_rows = properties.wave_lanes * kLaneRows;
  for (size_t first = 0; first < tasks.size(); first += waves, arguments.tasks += waves) {
    const std::span some = tasks.subspan(first, std::min(waves, tasks.size() - first));
    const uint32_t height = std::ranges::max(some, {}, &Task::rows).rows;
    const uint32_t width =
        std::ranges::max(some, {}, &Task::columns).columns + 2 * properties.wave_lanes + 32;
    arguments.count = some.size();
    arguments.last_row = 0;
    do {
      arguments.first_row = arguments.last_row;
      arguments.last_row += std::max(1U, properties.max_columns / width) * strip_rows;
      transfer.launch(Kernel::kAlignWide, {groups_for(some.size(), properties.align_waves)},
                      arguments);
    } while (arguments.last_row < height);
  }
}

}  // namespace

/// If the residues are one query for all the tasks, `is_query` says so.
std::vector<int32_t> GpuDevice::score_tasks(const Scoring& scoring, Residues residues,
                                            bool is_query, size_t count, uint32_t longest,
                                            const ListTasks& list) {
  if (count == 0) return {};
  const uint32_t lanes = properties_.wave_lanes;
  const size_t most_waves =
      std::min({count, size_t{properties_.multiprocessors} * tuning_.align_waves, kMaxGridSide});
  // Each wave keeps an edge for each column. Targets too long for all waves to do that run apart,
  // on fewer waves, so that they do not narrow the grid for the rest.
  const size_t room = scratch_bytes() / sizeof(Edge);
  const uint32_t usual = std::min<size_t>(longest, room / most_waves);
  const auto groups_for_columns = [&](size_t columns) {
    return groups_for(std::min(most_waves, room / std::max<size_t>(columns, 1) + 1),
                      properties_.align_waves);
  };
  const auto edges_for = [&](size_t columns) {
    return groups_for_columns(columns) * properties_.align_waves * std::max<size_t>(columns, 1);
  };
  const bool profiled =
      properties_.has(kPackedKernels) && is_query && residues.size() >= tuning_.profile_rows;

  std::vector<int32_t> result;
  in_one_piece([&](Transfer& transfer) {
    const auto rules = transfer.input(std::span(&scoring, 1));
    const auto letters = transfer.input(residues);
    const size_t profile_words =
        profiled ? groups_for(residues.size(), lanes * kLaneRows) * kLetters * lanes : 0;
    const auto profile = transfer.input<uint64_t>(profile_words, [&](uint64_t* to) {
      fill_profile(scoring, residues, lanes, {to, profile_words});
    });
    const auto is_packed = [&](const Task& task) {
      return properties_.has(kPackedKernels) && scoring.fits_16_bits(task.rows, task.columns);
    };
    const auto kind_of = [&](const Task& task) {
      return std::pair(task.columns <= usual, is_packed(task));
    };
    const auto tasks = transfer.input<Task>(count, [&](Task* first) {
      list(transfer.on_device(letters), first);
      if (!std::ranges::is_sorted(first, first + count, {}, kind_of))
        std::ranges::stable_sort(first, first + count, {}, kind_of);
    });
    const auto scores = transfer.output<int32_t>(count);
    const auto edges = transfer.scratch<Edge>(std::max(edges_for(usual), edges_for(longest)));
    transfer.upload();

    const auto same_kind = [&](const Task& a, const Task& b) { return kind_of(a) == kind_of(b); };
    for (const std::span<const Task> some :
         transfer.on_host(tasks) | std::views::chunk_by(same_kind)) {
      const uint32_t columns = some.front().columns <= usual ? usual : longest;
      const size_t groups = groups_for_columns(columns);
      const AlignArguments arguments{
          transfer.on_device(rules),
          transfer.on_device(tasks) + (some.data() - transfer.on_host(tasks).data()),
          transfer.on_device(profile),
          transfer.on_device(edges),
          transfer.on_device(scores),
          static_cast<uint32_t>(some.size()),
          columns,
          0,
          UINT32_MAX};
      if (is_packed(some.front())) {
        const bool all_short =
            std::ranges::max(some, {}, &Task::rows).rows <= 2 * lanes * kShortLaneRows;
        transfer.launch(profiled    ? Kernel::kAlignProfiled
                        : all_short ? Kernel::kAlignPackedShort
                                    : Kernel::kAlignPacked,
                        {groups}, arguments);
      } else if (properties_.max_columns != 0) {
        align_in_short_launches(transfer, arguments, some, groups * properties_.align_waves,
                                properties_);
      } else {
        transfer.launch(Kernel::kAlignWide, {groups}, arguments);
      }
    }
    transfer.download(scores);
    return [&, scores] {
      result.assign(transfer.on_host(scores).begin(), transfer.on_host(scores).end());
    };
  });
  return result;
}

std::vector<int32_t> GpuDevice::score_batches(const Scoring& scoring, Residues query,
                                              std::span<const Batch> batches) {
  if (scoring.local && properties_.has(kernel_set({Kernel::kLocalSearchWide})))
    return search_locally(scoring, query, batches);
  // The longest go first, so that the waves finish together.
  std::vector<std::pair<const Batch*, uint32_t>> order;
  uint32_t count = 0;
  for (const Batch& batch : batches) {
    order.emplace_back(&batch, count);
    count += batch.lengths.size();
  }
  std::ranges::sort(order, std::greater(),
                    [](const auto& entry) { return entry.first->lengths.front(); });
  const uint32_t longest = order.empty() ? 0 : order.front().first->lengths.front();
  return score_tasks(scoring, query, true, count, longest,
                     [&](const uint8_t* uploaded, Task* tasks) {
                       for (const auto& [batch, first] : order) {
                         for (uint32_t lane = 0; lane < batch->lengths.size(); ++lane) {
                           *tasks++ = {uploaded,
                                       batch->residues + lane,
                                       static_cast<uint32_t>(query.size()),
                                       batch->lengths[lane],
                                       batch->stride,
                                       first + lane};
                         }
                       }
                     });
}

std::vector<int32_t> GpuDevice::score_pairs(const Scoring& scoring, Residues residues,
                                            std::span<const Pair> pairs) {
  uint32_t longest = 0;
  for (const Pair& pair : pairs) longest = std::max(longest, pair.target_length);
  return score_tasks(
      scoring, residues, false, pairs.size(), longest, [&](const uint8_t* uploaded, Task* tasks) {
        for (uint32_t i = 0; i < pairs.size(); ++i) {
          tasks[i] = {uploaded + pairs[i].query,
                      uploaded + pairs[i].target,
                      pairs[i].query_length,
                      pairs[i].target_length,
                      1,
                      i};
        }
        // Neighbours share a wave, which is as slow as the larger of them.
        std::ranges::sort(std::span(tasks, pairs.size()), std::greater(), [this](const Task& task) {
          return std::pair(task.rows / (properties_.wave_lanes * kLaneRows), task.columns);
        });
      });
}

Peak GpuDevice::sweep(const Scoring& scoring, const Tile& tile) {
  const auto rows = static_cast<uint32_t>(tile.query.size());
  const auto columns = static_cast<uint32_t>(tile.target.size());
  const uint32_t strip_rows = properties_.wave_lanes * kLaneRows;
  const uint32_t strips = groups_for(rows, strip_rows);
  const uint32_t pieces = groups_for(columns, kPieceColumns);
  Peak peak;
  in_one_piece([&](Transfer& transfer) {
    const auto rules = transfer.input(std::span(&scoring, 1));
    const auto query = transfer.input(tile.query);
    const auto target = transfer.input(tile.target);
    const auto top = transfer.input<Edge>(tile.top);
    const auto left = transfer.input<Edge>(tile.left);
    const auto states = transfer.input<StripState>(strips, [&](StripState* to) {
      for (uint32_t i = 0; i < strips; ++i)
        to[i] = {i == 0 ? tile.corner : tile.left[i * strip_rows - 1].score, {}};
    });
    transfer.upload();
    for (uint32_t diagonal = 0; diagonal < strips + pieces - 1; ++diagonal) {
      const uint32_t first = diagonal < pieces ? 0 : diagonal - pieces + 1;
      transfer.launch(Kernel::kSweep, {std::min(diagonal + 1, strips) - first},
                      SweepArguments{transfer.on_device(rules), transfer.on_device(query),
                                     transfer.on_device(target), transfer.on_device(top),
                                     transfer.on_device(left), transfer.on_device(states), rows,
                                     columns, diagonal, first});
    }
    transfer.download(top);
    return [&, top, left, states] {
      std::ranges::copy(transfer.on_host(top), tile.top.begin());
      std::ranges::copy(transfer.on_host(left), tile.left.begin());
      for (const StripState& strip : transfer.on_host(states)) peak.raise(strip.peak);
    };
  });
  return peak;
}

}  // namespace akin::kernels::gpu
