#include "kernels/gpu/device.h"

#include <optional>
#include <utility>

#include "kernels/fallback.h"
#include "kernels/stopwatch.h"

namespace akin::kernels::gpu {

GpuDevice::GpuDevice(std::unique_ptr<Gpu> gpu)
    : gpu_(std::move(gpu)),
      properties_(gpu_->properties()),
      pool_([this](size_t bytes) { return gpu_->allocate(bytes); }) {
  gpu_->activate();
  for (Lane& lane : lanes_) lane.stream = gpu_->open_stream();
}

bool GpuDevice::supports(Operation operation) const {
  using enum Kernel;
  switch (operation) {
    case Operation::kScan:
      return properties_.has(kernel_set({kFilterOne, kFilterMany, kTrim})) &&
             (!properties_.splits_codes || properties_.has(kernel_set({kSplitCodes})));
    case Operation::kShortlist:
      return properties_.has(kernel_set({kShortlistBounds, kShortlistMasks}));
    case Operation::kFindContacts:
      return properties_.has(kernel_set({kContacts}));
    case Operation::kMeasure:
      return properties_.has(kernel_set({kNorms, kSumSquares, kSumProducts, kSumGaps}));
    case Operation::kNormalise:
      return properties_.has(kernel_set({kNorms, kScale}));
    case Operation::kScoreBatches:
    case Operation::kScorePairs:
      return properties_.has(kernel_set({kAlignWide}));
    case Operation::kSweep:
      return properties_.has(kernel_set({kSweep}));
  }
  return false;
}

size_t GpuDevice::scratch_bytes() const {
  return std::min<size_t>(size_t{tuning_.scratch_kb} << 10, properties_.info.memory_total / 16);
}

size_t GpuDevice::piece_items(size_t bytes) const {
  return std::max<size_t>(1, std::min(size_t{tuning_.piece_kb} << 10, scratch_bytes()) / bytes);
}

void GpuDevice::in_pieces(size_t count, size_t most, const Start& start) {
  gpu_->activate();
  std::optional<Transfer> transfers[2];
  Finish finishes[2];
  const auto finish = [&](size_t lane) {
    if (!finishes[lane]) return;
    lanes_[lane].stream->synchronise();
    std::exchange(finishes[lane], nullptr)();
  };
  try {
    size_t lane = 0;
    for (size_t first = 0; first < count; first += most, lane ^= 1) {
      finish(lane);
      finishes[lane] =
          start(transfers[lane].emplace(*gpu_, lanes_[lane]), first, std::min(count, first + most));
      lanes_[lane].stream->flush();
    }
    finish(lane);
    finish(lane ^ 1);
  } catch (const std::bad_alloc&) {
    // The device stays usable, so nothing may be left running on memory that is about to be freed.
    for (Lane& lane : lanes_) {
      lane.stream->synchronise();
      lane.on_device = {};
    }
    pool_.shrink();
    throw;
  }
}

void GpuDevice::in_one_piece(const std::function<Finish(Transfer& transfer)>& start) {
  in_pieces(1, 1, [&start](Transfer& transfer, size_t /*first*/, size_t /*last*/) {
    return start(transfer);
  });
}

DeviceBytes GpuDevice::upload(std::span<const std::byte> bytes) {
  gpu_->activate();
  DeviceBytes copy = pool_.allocate(bytes.size());
  in_pieces(bytes.size(), piece_items(1), [&](Transfer& transfer, size_t first, size_t last) {
    transfer.input(bytes.subspan(first, last - first));
    transfer.upload(copy.get() + first);
    return [] {};
  });
  return copy;
}

std::unique_ptr<Device> make_device(std::unique_ptr<Gpu> gpu) {
  return with_cpu_fallback(std::make_unique<GpuDevice>(std::move(gpu)));
}

double measure_bandwidth(Gpu& gpu) {
  constexpr int kCopies = 8;
  gpu.activate();
  const size_t bytes = std::min<size_t>(size_t{1} << 30, gpu.properties().info.memory_total / 8);
  const DeviceBytes from = gpu.allocate(bytes);
  const DeviceBytes to = gpu.allocate(bytes);
  const std::unique_ptr<Stream> stream = gpu.open_stream();
  double least_ms = INFINITY;
  for (int copy = 0; copy < kCopies; ++copy) {
    const Stopwatch stopwatch;
    stream->within_device(to.get(), from.get(), bytes);
    stream->synchronise();
    least_ms = std::min(least_ms, stopwatch.ms());
  }
  return 2 * static_cast<double>(bytes) / least_ms / 1e6;
}

}  // namespace akin::kernels::gpu
