// The host's side of the vector scan.
#pragma once

#include "kernels/gpu/score.cuh"
#include "kernels/gpu/transfer.cuh"
#include "kernels/stopwatch.h"

namespace akin::kernels::gpu {

/// Tiles of queries shrink until their bounds fit in this, or until they hold one query.
inline constexpr size_t kBoundsBytes = size_t{512} << 20;
inline constexpr unsigned kResidentSelectGroups = 4;

inline void (*score_kernel(unsigned queries))(ScoreArguments) {
  return queries == 1   ? score<1>
         : queries == 2 ? score<2>
         : queries == 4 ? score<4>
                        : score<kMaxQueryTile>;
}

inline ScanResult scan(Bench& bench, const ScanJob& job) {
  const Stopwatch stopwatch;
  const size_t queries = job.selections.size();
  const uint32_t rows = job.blocks() * kBlockRows;
  const size_t max_tile =
      std::clamp<size_t>(kBoundsBytes / sizeof(uint32_t) / rows, 1, kMaxQueryTile);
  std::vector<size_t> starts{0};
  for (const Selection& selection : job.selections) {
    starts.push_back(starts.back() + std::min(selection.count, rows) + kOvershoot);
  }

  Transfer transfer(bench);
  const auto parts = transfer.input(job.parts);
  const auto selections = transfer.input(job.selections);
  const auto terms = transfer.input(job.terms);
  const auto codes = transfer.input(job.codes);
  const auto offsets = transfer.input<size_t>(starts);
  const auto gathered =
      transfer.input<uint32_t>(queries, [=](uint32_t* to) { std::fill_n(to, queries, 0); });
  const auto keys = transfer.output<Key>(starts.back());
  const auto states = transfer.scratch<SelectState>(kMaxQueryTile);
  const auto bounds = transfer.scratch<uint32_t>(std::min(max_tile, queries) * rows);
  transfer.upload();

  for (size_t first = 0; first < queries;) {
    const auto tile = static_cast<unsigned>(std::bit_floor(std::min(max_tile, queries - first)));
    bench.stream.launch(
        score_kernel(tile), dim3(groups_for(rows / kThreadRows, kScoreThreads)), kScoreThreads,
        ScoreArguments{.parts = transfer.on_device(parts),
                       .part_count = static_cast<uint32_t>(job.parts.size()),
                       .blocks = job.blocks(),
                       .dims = job.dims,
                       .job_queries = static_cast<uint32_t>(queries),
                       .selections = transfer.on_device(selections) + first,
                       .terms = transfer.on_device(terms) + first,
                       .codes = reinterpret_cast<const int*>(transfer.on_device(codes)) +
                                first * steps_for(job.dims),
                       .bounds = transfer.on_device(bounds)});
    select(bench.stream,
           {.bounds = transfer.on_device(bounds),
            .rows = rows,
            .selections = transfer.on_device(selections) + first,
            .states = transfer.on_device(states),
            .offsets = transfer.on_device(offsets) + first,
            .keys = transfer.on_device(keys),
            .gathered = transfer.on_device(gathered) + first},
           tile, bench.multiprocessors * kResidentSelectGroups);
    first += tile;
  }
  transfer.download(gathered);

  ScanResult result{{}, {0, stopwatch.ms()}};
  for (size_t query = 0; query < queries; ++query) {
    const uint32_t count = transfer.on_host(gathered)[query];
    if (count > starts[query + 1] - starts[query])
      throw std::runtime_error("the device selected too many rows");
    Key* first = &transfer.on_host(keys)[starts[query]];
    std::sort(first, first + count);
    result.keys.emplace_back(first, first + std::min(count, job.selections[query].count));
  }
  return result;
}

}  // namespace akin::kernels::gpu
