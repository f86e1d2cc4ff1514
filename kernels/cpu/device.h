// The host's processors as a device. Its memory is the host's, so a scan may also point at bytes
// that were never uploaded.
#pragma once

#include "kernels/cpu/align/striped.h"
#include "kernels/cpu/thread_pool.h"
#include "kernels/device.h"

namespace akin::kernels::cpu {

class CpuDevice final : public Device {
 public:
  /// Each of its threads calls `pause` while it aligns sequences.
  explicit CpuDevice(
      size_t threads, Pause pause = [] {})
      : pool_(std::make_unique<ThreadPool>(threads)), pause_(std::move(pause)) {}
  /// With one thread, which also calls `pause` between tasks of any kind.
  explicit CpuDevice(void (*pause)())
      : pool_(std::make_unique<ThreadPool>(1, pause)), pause_(pause) {}

  void set_threads(size_t threads);
  /// Valid until the number of threads changes.
  ThreadPool& threads() { return *pool_; }

  DeviceInfo info() const override;
  bool scans_nibbles() const override { return true; }
  DeviceBytes upload(std::span<const std::byte> bytes) override;
  ScanResult scan(const ScanJob& job) override;
  void shortlist(const ShortlistJob& job) override;
  void find_contacts(const ContactJob& job) override;
  void measure(const DistanceJob& job) override;
  void normalise(uint32_t dims, std::span<float> vectors) override;
  std::vector<int32_t> score_batches(const Scoring& scoring, Residues query,
                                     std::span<const Batch> batches) override;
  std::vector<int32_t> score_pairs(const Scoring& scoring, Residues residues,
                                   std::span<const Pair> pairs) override;
  Peak sweep(const Scoring& scoring, const Tile& tile) override;

 private:
  std::unique_ptr<ThreadPool> pool_;
  Pause pause_;
  bool backwards_ = false;
};

}  // namespace akin::kernels::cpu
