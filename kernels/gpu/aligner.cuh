// The host's side of the alignment kernels.
#pragma once

#include "kernels/gpu/align.cuh"
#include "kernels/gpu/transfer.cuh"

namespace akin::kernels::gpu {

inline constexpr size_t kResidentAlignGroups = 6;  // on each multiprocessor
inline constexpr size_t kEdgeBytes = size_t{128} << 20;

/// Uploads `residues`, and scores the `count` tasks that list(uploaded, tasks) writes.
template <class List>
std::vector<int32_t> score_tasks(Bench& bench, const Scoring& scoring, Residues residues,
                                 size_t count, uint32_t longest, List list) {
  if (count == 0) return {};
  constexpr size_t kGroupTeams = kAlignThreads / kTeamThreads;
  const size_t group_edges = kGroupTeams * std::max(longest, 1U);
  const size_t groups =
      std::min({groups_for(count, kGroupTeams), bench.multiprocessors * kResidentAlignGroups,
                kEdgeBytes / sizeof(Edge) / group_edges + 1});
  size_t narrow = 0;
  bool short_queries = false;
  Transfer transfer(bench);
  const auto letters = transfer.input(residues);
  const auto tasks = transfer.input<Task>(count, [&](Task* first) {
    list(transfer.on_device(letters), first);
    narrow = std::stable_partition(
                 first, first + count,
                 [&](const Task& task) { return scoring.fits_16_bits(task.rows, task.columns); }) -
             first;
    short_queries = std::all_of(first, first + count, [](const Task& task) {
      return task.rows <= 2 * kTeamThreads * kShortLaneRows;
    });
  });
  const auto scores = transfer.output<int32_t>(count);
  const auto edges = transfer.scratch<Edge>(groups * group_edges);
  transfer.upload();

  const auto launch = [&](auto kernel, size_t from, size_t to) {
    if (from == to) return;
    bench.stream.launch(
        kernel, dim3(groups), kAlignThreads, scoring,
        AlignArguments{transfer.on_device(tasks) + from, static_cast<uint32_t>(to - from), longest,
                       transfer.on_device(edges), transfer.on_device(scores)});
  };
  launch(short_queries ? align<Packed, kShortLaneRows> : align<Packed, kLaneRows>, 0, narrow);
  launch(align<Wide, kLaneRows>, narrow, count);
  transfer.download(scores);
  return {transfer.on_host(scores).begin(), transfer.on_host(scores).end()};
}

inline std::vector<int32_t> score_batches(Bench& bench, const Scoring& scoring, Residues query,
                                          std::span<const Batch> batches) {
  size_t count = 0;
  uint32_t longest = 0;
  for (const Batch& batch : batches) {
    count += batch.lengths.size();
    longest = std::max<uint32_t>(longest, batch.lengths.front());
  }
  return score_tasks(bench, scoring, query, count, longest,
                     [&](const uint8_t* uploaded, Task* tasks) {
                       uint32_t next = 0;
                       for (const Batch& batch : batches) {
                         for (size_t lane = 0; lane < batch.lengths.size(); ++lane, ++next) {
                           tasks[next] = {uploaded,
                                          batch.residues + lane,
                                          static_cast<uint32_t>(query.size()),
                                          batch.lengths[lane],
                                          batch.stride,
                                          next};
                         }
                       }
                     });
}

inline std::vector<int32_t> score_pairs(Bench& bench, const Scoring& scoring, Residues residues,
                                        std::span<const Pair> pairs) {
  uint32_t longest = 0;
  for (const Pair& pair : pairs) longest = std::max(longest, pair.target_length);
  return score_tasks(bench, scoring, residues, pairs.size(), longest,
                     [&](const uint8_t* uploaded, Task* tasks) {
                       for (uint32_t i = 0; i < pairs.size(); ++i) {
                         tasks[i] = {uploaded + pairs[i].query,
                                     uploaded + pairs[i].target,
                                     pairs[i].query_length,
                                     pairs[i].target_length,
                                     1,
                                     i};
                       }
                       // Neighbours share a team, which is as slow as the larger of them.
                       std::sort(tasks, tasks + pairs.size(), [](const Task& a, const Task& b) {
                         return std::pair(a.rows / kStripRows, a.columns) >
                                std::pair(b.rows / kStripRows, b.columns);
                       });
                     });
}

inline Peak sweep(Bench& bench, const Scoring& scoring, const Tile& tile) {
  const auto rows = static_cast<uint32_t>(tile.query.size());
  const auto columns = static_cast<uint32_t>(tile.target.size());
  const uint32_t strips = groups_for(rows, kStripRows);
  const uint32_t pieces = groups_for(columns, kPieceColumns);
  Transfer transfer(bench);
  const auto query = transfer.input(tile.query);
  const auto target = transfer.input(tile.target);
  const auto top = transfer.input<Edge>(tile.top);
  const auto left = transfer.input<Edge>(tile.left);
  const auto states = transfer.input<StripState>(strips, [&](StripState* to) {
    for (uint32_t i = 0; i < strips; ++i) {
      to[i] = {i == 0 ? tile.corner : tile.left[i * kStripRows - 1].score, {}};
    }
  });
  transfer.upload();

  const SweepArguments arguments{
      transfer.on_device(query), transfer.on_device(target), rows, columns, transfer.on_device(top),
      transfer.on_device(left),  transfer.on_device(states)};
  for (uint32_t diagonal = 0; diagonal < strips + pieces - 1; ++diagonal) {
    const uint32_t first = diagonal < pieces ? 0 : diagonal - pieces + 1;
    bench.stream.launch(sweep_pieces, dim3(std::min(diagonal + 1, strips) - first), kTeamThreads,
                        scoring, arguments, diagonal, first);
  }
  transfer.download(top);

  std::ranges::copy(transfer.on_host(top), tile.top.begin());
  std::ranges::copy(transfer.on_host(left), tile.left.begin());
  Peak peak;
  for (const StripState& strip : transfer.on_host(states)) peak.raise(strip.peak);
  return peak;
}

}  // namespace akin::kernels::gpu
