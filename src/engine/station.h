// One device as the engine runs it: its self-test, its cache, its counters and its failures.
#pragma once

#include "kernels/stopwatch.h"
#include "src/engine/segment_cache.h"
#include "src/protocol/messages.h"

namespace akin::engine {

using Log = std::function<void(const std::string& line)>;

class Station {
 public:
  /// Opens the device and tests it. If either throws, the station stays, unusable, with the reason.
  Station(protocol::DeviceChoice id, const std::function<std::unique_ptr<kernels::Device>()>& open,
          Log log);

  const protocol::DeviceChoice& id() const { return id_; }
  const std::string& problem() const { return problem_; }
  bool usable() const { return problem_.empty(); }
  kernels::Device& device() { return *device_; }
  std::shared_ptr<kernels::Device> share_device() { return device_; }
  SegmentCache& cache() { return cache_; }
  uint64_t memory_total() const { return info_.memory_total; }

  /// How many bytes of segments it may hold now.
  uint64_t capacity();
  void set_limit(uint64_t bytes);

  /// Answers requests for the same segments with one product. `attachment` goes with the first.
  std::vector<protocol::SearchReply> search(
      std::span<const protocol::SearchRequest* const> requests, protocol::Bytes attachment);

  /// Runs a job that needs no segments, or a slice of it. It returns whether it has finished.
  using Job = std::function<bool(kernels::Device&)>;
  protocol::Outcome run_job(const Job& job);

  protocol::DeviceStatus status() const;

 private:
  /// `work` returns its kernels' time.
  protocol::Outcome attempt(const std::function<double()>& work);
  double try_search(std::span<const protocol::SearchRequest* const> requests,
                    protocol::Bytes attachment, std::span<protocol::SearchReply> replies);
  void disable(const std::string& problem);

  protocol::DeviceChoice id_;
  Log log_;
  std::shared_ptr<kernels::Device> device_;
  kernels::DeviceInfo info_;
  std::string problem_;
  uint64_t limit_ = 0;
  std::optional<kernels::Stopwatch> short_of_memory_;
  SegmentCache cache_;  // after the device, which must outlive it
  uint64_t jobs_ = 0;
  uint64_t batches_ = 0;
};

}  // namespace akin::engine
