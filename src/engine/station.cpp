#include "src/engine/station.h"

#include "kernels/self_test.h"
#include "src/core/error.h"

namespace akin::engine {
namespace {

using protocol::SearchReply;
using protocol::SearchRequest;

/// How long a device that ran out of memory keeps a lowered limit.
constexpr double kMemoryPressureMs = 60'000;
/// The part of a limit, up to an eighth, that is left for jobs and for segments in transit.
constexpr uint64_t kCpuWorkingBytes = uint64_t{64} << 20;
constexpr uint64_t kGpuWorkingBytes = uint64_t{640} << 20;

}  // namespace

Station::Station(protocol::DeviceChoice id,
                 const std::function<std::unique_ptr<kernels::Device>()>& open, Log log)
    : id_(id), log_(std::move(log)) {
  try {
    device_ = open();
    info_ = device_->info();
    kernels::self_test(*device_);
  } catch (const std::exception& error) {
    disable(error.what());
  }
}

void Station::disable(const std::string& problem) {
  problem_ = problem;
  cache_.set_limit(0);
  device_.reset();
  log_("device " + id_.text() + " is unusable: " + problem);
}

uint64_t Station::capacity() {
  if (short_of_memory_ && short_of_memory_->ms() > kMemoryPressureMs) set_limit(limit_);
  return cache_.limit();
}

void Station::set_limit(uint64_t bytes) {
  if (!usable()) return;
  limit_ = bytes;
  short_of_memory_.reset();
  cache_.set_limit(bytes - std::min(bytes / 8, id_.is_gpu() ? kGpuWorkingBytes : kCpuWorkingBytes));
  info_ = device_->info();
}

std::vector<SearchReply> Station::search(std::span<const SearchRequest* const> requests,
                                         protocol::Bytes attachment) {
  SearchReply failed;
  try {
    return try_search(requests, attachment);
  } catch (const Error& error) {
    failed.failure = error.what();
  } catch (const std::bad_alloc&) {
    // Something else holds memory that the limit counted on. Leave room for the next job.
    cache_.set_limit(cache_.used() - cache_.used() / 4);
    short_of_memory_.emplace();
    failed.failure = "device " + id_.text() + " is out of memory";
  } catch (const std::exception& error) {
    disable(error.what());
    failed.failure = "device " + id_.text() + " failed: " + problem_;
  }
  return {requests.size(), failed};
}

std::vector<SearchReply> Station::try_search(std::span<const SearchRequest* const> requests,
                                             protocol::Bytes attachment) {
  const SearchRequest& first = *requests.front();
  SearchReply common;
  common.device = id_.text() + " (" + info_.name + ", " + info_.capability + ")";
  common.capacity = capacity();

  std::optional<ResidentSegment> transient;
  if (!attachment.empty()) {
    const kernels::Stopwatch stopwatch;
    const SegmentId& id = first.segments.front();
    if (first.keep_attachment) cache_.insert(id, *device_, attachment);
    if (cache_.find(id) == nullptr) transient.emplace(*device_, attachment);
    common.timing.transfer_ms = stopwatch.ms();
  }

  std::vector<PlacedSegment> placed;
  std::vector<uint32_t> positions;
  for (uint32_t i = 0; i < first.segments.size(); ++i) {
    const ResidentSegment* held =
        i == 0 && transient ? &*transient : cache_.find(first.segments[i]);
    (held != nullptr ? positions : common.missing).push_back(i);
    if (held != nullptr) placed.push_back(held->placed());
  }
  std::vector<SearchReply> replies(requests.size(), common);
  if (placed.empty() || first.query.empty()) return replies;

  std::vector<Search> searches;
  for (const SearchRequest* request : requests) {
    searches.push_back({Query(request->query, request->options), request->selection});
  }
  SearchResults results = akin::search(*device_, placed, searches);
  for (size_t i = 0; i < replies.size(); ++i) {
    replies[i].candidates = std::move(results.candidates[i]);
    for (Candidate& candidate : replies[i].candidates) {
      candidate.segment = positions[candidate.segment];
    }
    replies[i].timing += results.timing;
  }
  jobs_ += requests.size();
  ++batches_;
  return replies;
}

protocol::DeviceStatus Station::status() const {
  return {id_, info_, problem_, usable() ? limit_ : 0, cache_.used(), jobs_, batches_};
}

}  // namespace akin::engine
