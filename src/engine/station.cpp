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

protocol::Outcome Station::attempt(const std::function<double()>& work) {
  protocol::Outcome outcome;
  try {
    outcome.kernel_ms = work();
    outcome.device = id_.text() + " (" + info_.name + ", " + info_.capability + ")";
  } catch (const Error& error) {
    outcome.failure = error.what();
  } catch (const std::bad_alloc&) {
    // Something else holds memory that the limit counted on. Leave room for the next job.
    cache_.set_limit(cache_.used() - cache_.used() / 4);
    short_of_memory_.emplace();
    outcome.failure = "device " + id_.text() + " is out of memory";
  } catch (const std::exception& error) {
    disable(error.what());
    outcome.failure = "device " + id_.text() + " failed: " + problem_;
  }
  return outcome;
}

protocol::Outcome Station::run_job(const Job& job) {
  if (!usable()) return {"device " + id_.text() + " failed: " + problem_, {}};
  return attempt([&] {
    const kernels::Stopwatch stopwatch;
    if (job(*device_)) {
      ++jobs_;
      ++batches_;
    }
    return stopwatch.ms();
  });
}

std::vector<SearchReply> Station::search(std::span<const SearchRequest* const> requests,
                                         protocol::Bytes attachment) {
  std::vector<SearchReply> replies(requests.size());
  const protocol::Outcome outcome =
      attempt([&] { return try_search(requests, attachment, replies); });
  for (SearchReply& reply : replies) reply.outcome = outcome;
  return replies;
}

double Station::try_search(std::span<const SearchRequest* const> requests,
                           protocol::Bytes attachment, std::span<SearchReply> replies) {
  const SearchRequest& first = *requests.front();
  std::optional<PlacedSegment> attached;
  std::optional<ResidentSegment> uploaded;
  if (!attachment.empty()) {
    if (first.keep != protocol::Keep::kNot)
      cache_.insert(first.segments.front(), *device_, attachment);
    if (cache_.find(first.segments.front()) == nullptr) {
      attached =
          id_.is_gpu() ? uploaded.emplace(*device_, attachment).placed() : view_segment(attachment);
    }
  }

  std::vector<PlacedSegment> placed;
  std::vector<uint32_t> positions;
  std::vector<uint32_t> missing;
  for (uint32_t i = 0; i < first.segments.size(); ++i) {
    const ResidentSegment* held = cache_.find(first.segments[i]);
    const bool present = held != nullptr || (i == 0 && attached);
    (present ? positions : missing).push_back(i);
    if (present) placed.push_back(held != nullptr ? held->placed() : *attached);
  }
  std::vector<const Search*> searches;
  for (size_t i = 0; i < replies.size(); ++i) {
    replies[i].capacity = cache_.limit();
    replies[i].missing = missing;
    replies[i].candidates.resize(requests[i]->searches.size());
    for (const Search& search : requests[i]->searches) searches.push_back(&search);
  }
  if (placed.empty() || first.shape() == kNullShape) return 0;

  SearchResults results = akin::search(*device_, placed, searches);
  auto next = results.candidates.begin();
  for (SearchReply& reply : replies) {
    for (std::vector<Candidate>& found : reply.candidates) {
      found = std::move(*next++);
      for (Candidate& candidate : found) candidate.segment = positions[candidate.segment];
    }
  }
  jobs_ += searches.size();
  ++batches_;
  return results.timing.kernel_ms;
}

protocol::DeviceStatus Station::status() const {
  return {id_,   info_,   problem_, usable() ? limit_ : 0, cache_.used() + cache_.reserved(),
          jobs_, batches_};
}

}  // namespace akin::engine
