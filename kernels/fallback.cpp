#include "kernels/fallback.h"

#include <map>

#include "kernels/cpu/device.h"

namespace akin::kernels {
namespace {

bool reads_uploads(Operation operation) {
  switch (operation) {
    case Operation::kScan:
    case Operation::kShortlist:
    case Operation::kFindContacts:
    case Operation::kScoreBatches:
      return true;
    case Operation::kMeasure:
    case Operation::kNormalise:
    case Operation::kScorePairs:
    case Operation::kSweep:
      break;
  }
  return false;
}

class FallbackDevice final : public Device {
 public:
  explicit FallbackDevice(std::unique_ptr<Device> device)
      : device_(std::move(device)),
        keeps_copies_(std::ranges::any_of(kAllOperations, [this](Operation operation) {
          return reads_uploads(operation) && !device_->supports(operation);
        })) {}

  DeviceInfo info() const override { return device_->info(); }

  DeviceBytes upload(std::span<const std::byte> bytes) override {
    DeviceBytes placed = device_->upload(bytes);
    if (!keeps_copies_) return placed;
    std::byte* address = placed.get();
    uploads_.emplace(address, Upload{std::move(placed), cpu_.upload(bytes)});
    return {address, [this](const std::byte* freed) { uploads_.erase(freed); }};
  }

  void arrange_for_scans(std::byte* blocks, uint32_t count, uint32_t dims) override {
    if (device_->supports(Operation::kScan)) device_->arrange_for_scans(blocks, count, dims);
  }

  ScanResult scan(const ScanJob& job) override {
    if (device_->supports(Operation::kScan)) return device_->scan(job);
    std::vector parts(job.parts.begin(), job.parts.end());
    for (ScanPart& part : parts) part.blocks = on_host(part.blocks);
    ScanJob copy = job;
    copy.parts = parts;
    return cpu_.scan(copy);
  }

  void shortlist(const ShortlistJob& job) override {
    if (device_->supports(Operation::kShortlist)) return device_->shortlist(job);
    ShortlistJob copy = job;
    copy.panel.blocks = on_host(job.panel.blocks);
    copy.points = on_host(job.points);
    cpu_.shortlist(copy);
  }

  void find_contacts(const ContactJob& job) override {
    if (device_->supports(Operation::kFindContacts)) return device_->find_contacts(job);
    ContactJob copy = job;
    copy.panel.blocks = on_host(job.panel.blocks);
    cpu_.find_contacts(copy);
  }

  std::unique_ptr<ResidentKMeans> hold_kmeans(const KMeansPlan& plan) override {
    return device_->hold_kmeans(plan);
  }

  std::unique_ptr<ResidentDbscan> hold_dbscan(const DbscanPlan& plan) override {
    return device_->hold_dbscan(plan);
  }

  void measure(const DistanceJob& job) override { device_for(Operation::kMeasure).measure(job); }

  void normalise(uint32_t dims, std::span<float> vectors) override {
    device_for(Operation::kNormalise).normalise(dims, vectors);
  }

  std::vector<int32_t> score_batches(const Scoring& scoring, Residues query,
                                     std::span<const Batch> batches) override {
    if (device_->supports(Operation::kScoreBatches))
      return device_->score_batches(scoring, query, batches);
    std::vector copies(batches.begin(), batches.end());
    for (Batch& batch : copies) batch.residues = on_host(batch.residues);
    return cpu_.score_batches(scoring, query, copies);
  }

  std::vector<int32_t> score_pairs(const Scoring& scoring, Residues residues,
                                   std::span<const Pair> pairs) override {
    return device_for(Operation::kScorePairs).score_pairs(scoring, residues, pairs);
  }

  Peak sweep(const Scoring& scoring, const Tile& tile) override {
    return device_for(Operation::kSweep).sweep(scoring, tile);
  }

 private:
  struct Upload {
    DeviceBytes on_device;
    DeviceBytes on_host;
  };

  Device& device_for(Operation operation) { return device_->supports(operation) ? *device_ : cpu_; }

  /// The copy of what lies at an address within an upload.
  template <class T>
  const T* on_host(const T* on_device) const {
    const auto* address = reinterpret_cast<const std::byte*>(on_device);
    const auto& [start, upload] = *std::prev(uploads_.upper_bound(address));
    return reinterpret_cast<const T*>(upload.on_host.get() + (address - start));
  }

  std::unique_ptr<Device> device_;
  cpu::CpuDevice cpu_{1};
  bool keeps_copies_;
  std::map<const std::byte*, Upload> uploads_;  ///< by the address on the device
};

}  // namespace

std::unique_ptr<Device> with_cpu_fallback(std::unique_ptr<Device> device) {
  const auto is_supported = [&device](Operation operation) { return device->supports(operation); };
  if (std::ranges::all_of(kAllOperations, is_supported)) return device;
  return std::make_unique<FallbackDevice>(std::move(device));
}

}  // namespace akin::kernels
