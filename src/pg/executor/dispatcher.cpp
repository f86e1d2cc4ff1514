#include "src/pg/executor/dispatcher.h"

#include "kernels/stopwatch.h"
#include "src/pg/settings.h"
#include "src/pg/worker/client.h"

extern "C" {
#include <common/pg_prng.h>
#include <utils/guc.h>
}

namespace akin::pg {
namespace {

using protocol::Api;

/// Reading and scoring this much here takes about as long as a round trip to the engine.
constexpr uint64 kSmallIndexBytes = uint64{256} << 10;
constexpr size_t kAnyDims = SIZE_MAX;
constexpr const char* kBadReply = "the engine's reply was out of range";

bool has_codes_of(const DirectoryEntry& entry, size_t dims) {
  return dims == kAnyDims ? entry.dims != 0 : entry.dims == dims;
}

/// The first segment that does not fit. Keeping a fixed part of an index that is too large, rather
/// than its latest part, stops each scan from evicting what the next one needs first.
size_t end_of_fit(const Directory& directory, size_t dims, uint64 capacity) {
  uint64 bytes = 0;
  const auto overflows = [&](const DirectoryEntry& entry) {
    return has_codes_of(entry, dims) && (bytes += entry.bytes()) > capacity;
  };
  return std::ranges::find_if(directory, overflows) - directory.begin();
}

[[noreturn]] void report_unavailable(const char* reason) {
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("device \"%s\" is not available: %s", GetConfigOption("akin.device", false, false),
                 reason),
          errhint("See akin_devices, and set akin.device to a device that is ready, or to auto."));
}

}  // namespace

void Dispatcher::begin(const Search* search) {
  request_ = {};
  request_.device = chosen_device();
  if (search == nullptr) return;
  request_.query.assign(search->query.values().begin(), search->query.values().end());
  request_.options = search->query.options();
  request_.selection = search->selection;
}

void Dispatcher::list_pending(const Directory& directory, size_t dims) {
  pending_.clear();
  leftover_.clear();
  for (uint32 i = 0; i < directory.size(); ++i) {
    if (!has_codes_of(directory[i], dims)) continue;
    pending_.push_back(i);
    request_.index_bytes += directory[i].bytes();
  }
}

/// Sends the request. On false, the caller does the work itself.
bool Dispatcher::ask(protocol::Bytes attachment) {
  const bool essential = request_.device.is_gpu() || request_.query.empty();
  const kernels::Stopwatch round_trip;
  const char* failure = ask_engine(request_, attachment, {essential, request_.index_bytes}, reply_);
  if (failure == nullptr && !reply_.failure.empty()) failure = reply_.failure.c_str();
  if (failure != nullptr) {
    if (essential) report_unavailable(failure);
    statistics.fall_back(failure);
    return false;
  }
  strlcpy(statistics.device, reply_.device.c_str(), sizeof statistics.device);
  statistics.timing += {round_trip.ms() - reply_.timing.kernel_ms, reply_.timing.kernel_ms};
  return true;
}

bool Dispatcher::reply_is_in_range(const Directory& directory) const {
  const auto is_row = [&](const Candidate& candidate) {
    return candidate.segment < pending_.size() && !std::isnan(candidate.bound) &&
           candidate.slot < directory[pending_[candidate.segment]].rows;
  };
  const auto& missing = reply_.missing;
  return std::ranges::all_of(reply_.candidates, is_row) &&
         std::ranges::adjacent_find(missing, std::greater_equal()) == missing.end() &&
         (missing.empty() || missing.back() < pending_.size());
}

std::span<const std::byte> Dispatcher::read(Relation index, const DirectoryEntry& entry) {
  const kernels::Stopwatch reading;
  if (segment_.size() < entry.bytes()) segment_.resize(entry.bytes());
  const std::span bytes(segment_.data(), entry.bytes());
  read_segment(index, entry, bytes);
  statistics.timing.transfer_ms += reading.ms();
  return bytes;
}

/// Asks for all pending segments, then again for those that are missing, with one of them attached
/// each time. What the engine does not score stays in pending_ or goes to leftover_.
void Dispatcher::offload(Relation index, const Directory& directory, Best* best) {
  const size_t dims = best != nullptr ? request_.query.size() : kAnyDims;
  const bool streams = best != nullptr && request_.device.api != Api::kAuto;
  size_t fit = 0;
  for (protocol::Bytes attachment;; attachment = read(index, directory[pending_.front()])) {
    request_.segments.clear();
    for (const uint32 i : pending_) request_.segments.push_back(directory[i].id);
    if (!ask(attachment)) return;
    if (!reply_is_in_range(directory) ||
        (!attachment.empty() && !reply_.missing.empty() && reply_.missing.front() == 0)) {
      disconnect_engine();
      return statistics.fall_back(kBadReply);
    }
    for (size_t i = 0; best != nullptr && i < reply_.candidates.size(); ++i) {
      const Candidate& found = reply_.candidates[i];
      best->offer({found.bound, pending_[found.segment], found.slot});
    }

    if (attachment.empty() && !reply_.missing.empty()) {
      fit = end_of_fit(directory, dims, reply_.capacity);
    }
    size_t still_pending = 0;
    for (const uint32 position : reply_.missing) {
      const uint32 segment = pending_[position];
      if (segment < fit || streams) {
        pending_[still_pending++] = segment;
      } else {
        leftover_.push_back(segment);
      }
    }
    pending_.resize(still_pending);
    if (pending_.empty()) return;

    // A random choice lets backends that miss together share the loading.
    std::swap(pending_.front(),
              pending_[pg_prng_uint64_range(&pg_global_prng_state, 0, pending_.size() - 1)]);
    request_.keep_attachment = pending_.front() < fit;
  }
}

/// Leaves the result in reply_, as the engine would.
void Dispatcher::search_here(std::span<const std::byte> segment, const Search& search) {
  if (!here_) here_.emplace(1);
  const SegmentView view(segment);
  const PlacedSegment placed{view.header, view.centre, view.blocks.data()};
  SearchResults results = akin::search(*here_, {&placed, 1}, {&search, 1});
  reply_.candidates = std::move(results.candidates.front());
  statistics.timing += results.timing;
}

void Dispatcher::search(Relation index, const Directory& directory, const Search& search,
                        Best& best) {
  begin(&search);
  list_pending(directory, search.query.values().size());
  for (const uint32 i : pending_) statistics.scored += directory[i].rows;
  if (request_.device.api == Api::kAuto && request_.index_bytes <= kSmallIndexBytes) {
    statistics.fall_back("the index is too small to gain from the engine");
  } else {
    offload(index, directory, &best);
    if (!leftover_.empty()) statistics.fall_back("the index exceeds the engine's memory limit");
  }

  leftover_.insert(leftover_.end(), pending_.begin(), pending_.end());
  for (const uint32 i : leftover_) {
    Search narrowed = search;
    if (best.cutoff())
      narrowed.selection.limit = std::min(search.selection.limit, best.cutoff()->bound);
    search_here(read(index, directory[i]), narrowed);
    for (const Candidate& found : reply_.candidates) best.offer({found.bound, i, found.slot});
  }
}

std::span<const Candidate> Dispatcher::search(const PackedSegment& segment, const Search& search) {
  begin(&search);
  request_.index_bytes = segment.bytes.size();
  request_.segments.push_back(random_id());
  bool answered = ask(segment.bytes);
  const auto is_row = [&](const Candidate& candidate) {
    return candidate.slot < segment.labels.size() && !std::isnan(candidate.bound);
  };
  if (answered && (!reply_.missing.empty() || !std::ranges::all_of(reply_.candidates, is_row))) {
    disconnect_engine();
    statistics.fall_back(kBadReply);
    answered = false;
  }
  if (!answered) search_here(segment.bytes, search);
  return reply_.candidates;
}

void Dispatcher::check_device() {
  if (!chosen_device().is_gpu()) return;
  begin(nullptr);
  ask({});
}

uint64 Dispatcher::load(Relation index, const Directory& directory) {
  begin(nullptr);
  list_pending(directory, kAnyDims);
  offload(index, directory, nullptr);
  if (!pending_.empty()) report_unavailable(statistics.fallback);
  uint64 bytes = request_.index_bytes;
  for (const uint32 i : leftover_) bytes -= directory[i].bytes();
  return bytes;
}

}  // namespace akin::pg
