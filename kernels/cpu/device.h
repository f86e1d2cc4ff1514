// The host's processors as a device. Its memory is the host's, so a scan may also point at bytes
// that were never uploaded.
#pragma once

#include "kernels/cpu/dispatch.h"
#include "kernels/cpu/thread_pool.h"
#include "kernels/device.h"

namespace akin::kernels::cpu {

/// Whether the targets of a batch are tasks of their own. That is over three times as slow for each
/// cell, but nothing can interrupt a task, and the whole batch could take over a tenth of a second.
bool splits_batch(const Scoring& scoring, uint64_t query_length, uint64_t longest_target,
                  InstructionSet set = instruction_set);

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(size_t threads) : pool_(std::make_unique<ThreadPool>(threads)) {}
  /// With one thread, which runs `pause` between its tasks. That may throw.
  explicit CpuDevice(void (*pause)()) : pool_(std::make_unique<ThreadPool>(1, pause)) {}

  void set_threads(size_t threads);
  /// Valid until the number of threads changes.
  ThreadPool& threads() { return *pool_; }

  DeviceInfo info() const override;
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
  bool backwards_ = false;
};

}  // namespace akin::kernels::cpu
