// A GPU as a device: one upload, the kernels, one download and one synchronisation for each job.

#include <algorithm>

#include "kernels/device.h"
#include "kernels/gpu/aligner.cuh"
#include "kernels/gpu/runtime.cuh"
#include "kernels/gpu/score.cuh"
#include "kernels/gpu/select.cuh"

namespace akin::kernels::gpu {
namespace {

/// Tiles of queries shrink until their bounds fit in this, or until they hold one query.
constexpr size_t kBoundsBytes = size_t{512} << 20;
constexpr unsigned kBlocksPerMultiprocessor = 4;

void (*score_kernel(unsigned queries))(ScoreArguments) {
  switch (queries) {
    case 1:
      return score<1>;
    case 2:
      return score<2>;
    case 4:
      return score<4>;
    default:
      return score<kMaxQueryTile>;
  }
}

class GpuDevice final : public Device {
 public:
  /// The device must be the current one.
  explicit GpuDevice(int ordinal) : ordinal_(ordinal) {
    check(cudaGetDeviceProperties(&properties_, ordinal));
  }

  DeviceInfo info() const override {
    return {properties_.name,
            "sm_" + std::to_string(properties_.major) + std::to_string(properties_.minor),
            properties_.totalGlobalMem};
  }

  DeviceBytes upload(std::span<const std::byte> bytes) override {
    check(cudaSetDevice(ordinal_));
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes.size()));
    DeviceBytes copy(static_cast<std::byte*>(memory), Destroy<cudaFree>());
    stream_.to_device(memory, bytes.data(), bytes.size());
    stream_.synchronise();
    return copy;
  }

  ScanResult scan(const ScanJob& job) override {
    check(cudaSetDevice(ordinal_));
    const size_t queries = job.selections.size();
    const uint32_t rows = job.blocks() * kBlockRows;
    const size_t max_tile =
        std::clamp<size_t>(kBoundsBytes / sizeof(uint32_t) / rows, 1, kMaxQueryTile);
    std::vector<size_t> offsets{0};
    for (const Selection& selection : job.selections) {
      offsets.push_back(offsets.back() + std::min(selection.count, rows) + kOvershoot);
    }

    // The input, the output, then what stays on the device. The host mirrors the first two.
    Layout layout;
    const size_t parts = layout.add<ScanPart>(job.parts.size());
    const size_t selections = layout.add<Selection>(queries);
    const size_t terms = layout.add<QueryTerms>(job.terms.size());
    const size_t codes = layout.add<int8_t>(job.codes.size());
    const size_t key_offsets = layout.add<size_t>(offsets.size());
    const size_t gathered = layout.add<uint32_t>(queries);
    const size_t keys = layout.add<Key>(offsets.back());
    const size_t mirrored = layout.bytes();
    const size_t states = layout.add<SelectState>(kMaxQueryTile);
    const size_t bounds = layout.add<uint32_t>(std::min(max_tile, queries) * rows);
    std::byte* host = host_.reserve(mirrored);
    std::byte* device = device_.reserve(layout.bytes());

    std::copy(job.parts.begin(), job.parts.end(), at<ScanPart>(host, parts));
    std::copy(job.selections.begin(), job.selections.end(), at<Selection>(host, selections));
    std::copy(job.terms.begin(), job.terms.end(), at<QueryTerms>(host, terms));
    std::copy(job.codes.begin(), job.codes.end(), at<int8_t>(host, codes));
    std::copy(offsets.begin(), offsets.end(), at<size_t>(host, key_offsets));
    std::fill_n(at<uint32_t>(host, gathered), queries, 0);

    started_.record(stream_);
    stream_.to_device(device, host, keys);
    uploaded_.record(stream_);
    for (size_t first = 0; first < queries;) {
      const auto tile = static_cast<unsigned>(std::bit_floor(std::min(max_tile, queries - first)));
      stream_.launch(score_kernel(tile), dim3((rows / kThreadRows - 1) / kScoreThreads + 1),
                     kScoreThreads,
                     ScoreArguments{.parts = at<ScanPart>(device, parts),
                                    .part_count = static_cast<uint32_t>(job.parts.size()),
                                    .blocks = job.blocks(),
                                    .dims = job.dims,
                                    .job_queries = static_cast<uint32_t>(queries),
                                    .selections = at<Selection>(device, selections) + first,
                                    .terms = at<QueryTerms>(device, terms) + first,
                                    .codes = at<int>(device, codes) + first * steps_for(job.dims),
                                    .bounds = at<uint32_t>(device, bounds)});
      select(stream_,
             {.bounds = at<uint32_t>(device, bounds),
              .rows = rows,
              .selections = at<Selection>(device, selections) + first,
              .states = at<SelectState>(device, states),
              .offsets = at<size_t>(device, key_offsets) + first,
              .keys = at<Key>(device, keys),
              .gathered = at<uint32_t>(device, gathered) + first},
             tile, properties_.multiProcessorCount * kBlocksPerMultiprocessor);
      first += tile;
    }
    computed_.record(stream_);
    stream_.to_host(host + gathered, device + gathered, mirrored - gathered);
    downloaded_.record(stream_);
    stream_.synchronise();

    ScanResult result;
    result.timing = {uploaded_.ms_since(started_) + downloaded_.ms_since(computed_),
                     computed_.ms_since(uploaded_)};
    for (size_t query = 0; query < queries; ++query) {
      const uint32_t count = at<uint32_t>(host, gathered)[query];
      if (count > offsets[query + 1] - offsets[query]) {
        throw std::runtime_error("the device selected too many rows");
      }
      Key* first = at<Key>(host, keys) + offsets[query];
      std::sort(first, first + count);
      result.keys.emplace_back(first, first + std::min(count, job.selections[query].count));
    }
    return result;
  }

  std::vector<int32_t> score_batches(const Scoring& scoring, Residues query,
                                     std::span<const Batch> batches) override {
    size_t count = 0;
    uint32_t longest = 0;
    for (const Batch& batch : batches) {
      count += batch.lengths.size();
      longest = std::max<uint32_t>(longest, batch.lengths.front());
    }
    return aligner().score(scoring, query, count, longest,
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

  std::vector<int32_t> score_pairs(const Scoring& scoring, Residues residues,
                                   std::span<const Pair> pairs) override {
    uint32_t longest = 0;
    for (const Pair& pair : pairs) longest = std::max(longest, pair.target_length);
    return aligner().score(
        scoring, residues, pairs.size(), longest, [&](const uint8_t* uploaded, Task* tasks) {
          for (uint32_t i = 0; i < pairs.size(); ++i) {
            tasks[i] = {uploaded + pairs[i].query,
                        uploaded + pairs[i].target,
                        pairs[i].query_length,
                        pairs[i].target_length,
                        1,
                        i};
          }
          // Neighbours share a warp, which is as slow as the larger of them.
          std::sort(tasks, tasks + pairs.size(), [](const Task& a, const Task& b) {
            return std::pair(a.rows / kStripRows, a.columns) >
                   std::pair(b.rows / kStripRows, b.columns);
          });
        });
  }

  Peak sweep(const Scoring& scoring, const Tile& tile) override {
    return aligner().sweep(scoring, tile);
  }

 private:
  Aligner aligner() {
    check(cudaSetDevice(ordinal_));
    return {stream_, host_, device_, static_cast<unsigned>(properties_.multiProcessorCount)};
  }

  int ordinal_;
  cudaDeviceProp properties_ = {};
  Stream stream_;
  Event started_;
  Event uploaded_;
  Event computed_;
  Event downloaded_;
  PinnedScratch host_;
  DeviceScratch device_;
};

int count_devices() {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  return count;
}

std::unique_ptr<Device> open_device(int ordinal) {
  check(cudaSetDevice(ordinal));
  return std::make_unique<GpuDevice>(ordinal);
}

}  // namespace
}  // namespace akin::kernels::gpu

extern "C" __attribute__((visibility("default"))) const akin::kernels::Backend akin_backend = {
    akin::kernels::kInterfaceVersion, akin::kernels::gpu::count_devices,
    akin::kernels::gpu::open_device};
