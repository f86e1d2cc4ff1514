// The host's side of the alignment kernels.
#pragma once

#include <vector>

#include "kernels/gpu/align.cuh"

namespace akin::kernels::gpu {

class Aligner {
 public:
  Aligner(Stream& stream, PinnedScratch& host, DeviceScratch& device, unsigned multiprocessors)
      : stream_(stream), host_(host), device_(device), multiprocessors_(multiprocessors) {}

  /// Uploads `residues`, and scores the `count` tasks that list(uploaded, tasks) writes.
  template <class List>
  std::vector<int32_t> score(const Scoring& scoring, Residues residues, size_t count,
                             uint32_t longest, List list) {
    if (count == 0) return {};
    constexpr size_t kBlockWarps = kAlignThreads / kWarpLanes;
    const size_t block_edges = kBlockWarps * std::max(longest, 1U);
    const size_t blocks = std::min({(count + kBlockWarps - 1) / kBlockWarps,
                                    size_t{multiprocessors_} * kResidentBlocks,
                                    kEdgeBytes / sizeof(Edge) / block_edges + 1});
    Layout layout;
    const size_t letters = layout.add<uint8_t>(residues.size());
    const size_t tasks = layout.add<Task>(count);
    const size_t scores = layout.add<int32_t>(count);
    std::byte* host = host_.reserve(layout.bytes());
    const size_t edges = layout.add<Edge>(blocks * block_edges);
    std::byte* device = device_.reserve(layout.bytes());

    std::copy(residues.begin(), residues.end(), at<uint8_t>(host, letters));
    Task* first = at<Task>(host, tasks);
    list(at<uint8_t>(device, letters), first);
    const auto* wide = std::stable_partition(first, first + count, [&](const Task& task) {
      return scoring.fits_16_bits(task.rows, task.columns);
    });
    const bool short_queries = std::all_of(first, first + count, [](const Task& task) {
      return task.rows <= 2 * kWarpLanes * kShortLaneRows;
    });

    stream_.to_device(device, host, scores);
    const auto launch = [&](auto kernel, size_t from, size_t to) {
      if (from == to) return;
      stream_.launch(
          kernel, dim3(blocks), kAlignThreads, scoring,
          AlignArguments{at<Task>(device, tasks) + from, static_cast<uint32_t>(to - from), longest,
                         at<Edge>(device, edges), at<int32_t>(device, scores)});
    };
    launch(short_queries ? align<Packed, kShortLaneRows> : align<Packed, kLaneRows>, 0,
           wide - first);
    launch(align<Wide, kLaneRows>, wide - first, count);
    stream_.to_host(host + scores, device + scores, count * sizeof(int32_t));
    stream_.synchronise();
    return {at<int32_t>(host, scores), at<int32_t>(host, scores) + count};
  }

  Peak sweep(const Scoring& scoring, const Tile& tile) {
    const auto rows = static_cast<uint32_t>(tile.query.size());
    const auto columns = static_cast<uint32_t>(tile.target.size());
    const uint32_t strips = (rows + kStripRows - 1) / kStripRows;
    const uint32_t pieces = (columns + kPieceColumns - 1) / kPieceColumns;
    Layout layout;
    const size_t query = layout.add<uint8_t>(rows);
    const size_t target = layout.add<uint8_t>(columns);
    const size_t top = layout.add<Edge>(columns);
    const size_t left = layout.add<Edge>(rows);
    const size_t states = layout.add<StripState>(strips);
    std::byte* host = host_.reserve(layout.bytes());
    std::byte* device = device_.reserve(layout.bytes());

    std::copy_n(tile.query.begin(), rows, at<uint8_t>(host, query));
    std::copy_n(tile.target.begin(), columns, at<uint8_t>(host, target));
    std::copy_n(tile.top.begin(), columns, at<Edge>(host, top));
    std::copy_n(tile.left.begin(), rows, at<Edge>(host, left));
    for (uint32_t i = 0; i < strips; ++i) {
      at<StripState>(host, states)[i] = {i == 0 ? tile.corner : tile.left[i * kStripRows - 1].score,
                                         {}};
    }

    stream_.to_device(device, host, layout.bytes());
    const SweepArguments arguments{at<uint8_t>(device, query),
                                   at<uint8_t>(device, target),
                                   rows,
                                   columns,
                                   at<Edge>(device, top),
                                   at<Edge>(device, left),
                                   at<StripState>(device, states)};
    for (uint32_t diagonal = 0; diagonal < strips + pieces - 1; ++diagonal) {
      const uint32_t first = diagonal < pieces ? 0 : diagonal - pieces + 1;
      stream_.launch(sweep_pieces, dim3(std::min(diagonal + 1, strips) - first), kWarpLanes,
                     scoring, arguments, diagonal, first);
    }
    stream_.to_host(host + top, device + top, layout.bytes() - top);
    stream_.synchronise();

    std::copy_n(at<Edge>(host, top), columns, tile.top.begin());
    std::copy_n(at<Edge>(host, left), rows, tile.left.begin());
    Peak peak;
    for (uint32_t i = 0; i < strips; ++i) peak.raise(at<StripState>(host, states)[i].peak);
    return peak;
  }

 private:
  static constexpr size_t kResidentBlocks = 6;  // on each multiprocessor
  static constexpr size_t kEdgeBytes = size_t{128} << 20;

  Stream& stream_;
  PinnedScratch& host_;
  DeviceScratch& device_;
  unsigned multiprocessors_;
};

}  // namespace akin::kernels::gpu
