// A GPU of any API as a device.
#pragma once

#include "kernels/gpu/pool.h"
#include "kernels/gpu/transfer.h"
#include "kernels/gpu/tuning.h"

namespace akin::kernels::gpu {

class GpuDevice final : public Device {
 public:
  explicit GpuDevice(std::unique_ptr<Gpu> gpu);

  DeviceInfo info() const override { return properties_.info; }
  bool supports(Operation operation) const override;
  DeviceBytes upload(std::span<const std::byte> bytes) override;
  void arrange_for_scans(std::byte* blocks, uint32_t count, uint32_t dims) override;
  ScanResult scan(const ScanJob& job) override;
  void shortlist(const ShortlistJob& job) override;
  void find_contacts(const ContactJob& job) override;
  std::unique_ptr<ResidentKMeans> hold_kmeans(const KMeansPlan& plan) override;
  std::unique_ptr<ResidentDbscan> hold_dbscan(const DbscanPlan& plan) override;
  void measure(const DistanceJob& job) override;
  void normalise(uint32_t dims, std::span<float> vectors) override;
  std::vector<int32_t> score_batches(const Scoring& scoring, Residues query,
                                     std::span<const Batch> batches) override;
  std::vector<int32_t> score_pairs(const Scoring& scoring, Residues residues,
                                   std::span<const Pair> pairs) override;
  Peak sweep(const Scoring& scoring, const Tile& tile) override;

 private:
  friend class GpuPoints;

  /// What to do with a piece's results once they have arrived.
  using Finish = std::function<void()>;
  using Start = std::function<Finish(Transfer& transfer, size_t first, size_t last)>;
  /// Writes the tasks, given where the residues lie on the device.
  using ListTasks = std::function<void(const uint8_t* residues, Task* tasks)>;

  /// Covers 0 to `count` in pieces of at most `most`, on the two lanes in turn. While the GPU works
  /// on one piece, the last one's results are taken and the next is filled and uploaded.
  void in_pieces(size_t count, size_t most, const Start& start);
  void in_one_piece(const std::function<Finish(Transfer& transfer)>& start);

  /// Gives up the wide filters unless they agree with the portable one.
  void check_wide_filters();

  /// How many items of this size make a piece.
  size_t piece_items(size_t bytes) const;
  /// What a piece may take of the GPU's memory for its scratch space.
  size_t scratch_bytes() const;

  std::vector<int32_t> score_tasks(const Scoring& scoring, Residues residues, bool is_query,
                                   size_t count, uint32_t longest, const ListTasks& list);
  std::vector<int32_t> search_locally(const Scoring& scoring, Residues query,
                                      std::span<const Batch> batches);

  std::unique_ptr<Gpu> gpu_;
  Properties properties_;
  bool wide_filters_checked_ = false;
  Tuning tuning_ = Tuning::from_environment();
  Pool pool_;
  Lane lanes_[2];
};

}  // namespace akin::kernels::gpu
