// A GPU as a device: one upload, the kernels, one download and one synchronisation for each job.

#include "kernels/device.h"
#include "kernels/gpu/aligner.cuh"
#include "kernels/gpu/comparer.cuh"
#include "kernels/gpu/scanner.cuh"

namespace akin::kernels::gpu {
namespace {

class GpuDevice final : public Device {
 public:
  /// The device must be the current one.
  explicit GpuDevice(int ordinal) : ordinal_(ordinal) {
    check(cudaGetDeviceProperties(&properties_, ordinal));
    bench_.multiprocessors = properties_.multiProcessorCount;
  }

  DeviceInfo info() const override {
    return {properties_.name,
            "sm_" + std::to_string(properties_.major) + std::to_string(properties_.minor),
            properties_.totalGlobalMem};
  }

  DeviceBytes upload(std::span<const std::byte> bytes) override {
    Stream& stream = bench().stream;
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes.size()));
    DeviceBytes copy(static_cast<std::byte*>(memory), Destroy<cudaFree>());
    stream.to_device(memory, bytes.data(), bytes.size());
    stream.synchronise();
    return copy;
  }

  ScanResult scan(const ScanJob& job) override { return gpu::scan(bench(), job); }
  void shortlist(const ShortlistJob& job) override { gpu::shortlist(bench(), job); }
  void find_contacts(const ContactJob& job) override { gpu::find_contacts(bench(), job); }
  void measure(const DistanceJob& job) override { gpu::measure(bench(), job); }

  void normalise(uint32_t dims, std::span<float> vectors) override {
    gpu::normalise(bench(), dims, vectors);
  }

  std::vector<int32_t> score_batches(const Scoring& scoring, Residues query,
                                     std::span<const Batch> batches) override {
    return gpu::score_batches(bench(), scoring, query, batches);
  }

  std::vector<int32_t> score_pairs(const Scoring& scoring, Residues residues,
                                   std::span<const Pair> pairs) override {
    return gpu::score_pairs(bench(), scoring, residues, pairs);
  }

  Peak sweep(const Scoring& scoring, const Tile& tile) override {
    return gpu::sweep(bench(), scoring, tile);
  }

 private:
  Bench& bench() {
    check(cudaSetDevice(ordinal_));
    return bench_;
  }

  int ordinal_;
  cudaDeviceProp properties_ = {};
  Bench bench_;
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
