#include "src/pg/offload/dispatcher.h"

#include "src/pg/worker/attached_cache.h"

namespace akin::pg {
namespace {

/// One thread scans this much in a tenth of a millisecond. The engine would take as long, with the
/// trip and the waking of its threads.
constexpr uint64 kShortBytes = uint64{2} << 20;

}  // namespace

bool Dispatcher::is_short() const {
  if (run_.searches.empty() || !EngineLink::is_optional()) return false;
  if (run_.searches.size() == 1 && run_.is_approximate()) return true;
  uint64 bytes = 0;
  if (run_.only) {
    for (const uint32 segment : *run_.only) bytes += run_.store->segment(segment).bytes;
  } else {
    bytes = run_.store->set_of(run_.searches.front().shape()).bytes();
  }
  return bytes <= kShortBytes && bytes * run_.cells_per_byte() <= kSmallCells;
}

void Dispatcher::begin(const RunRequest& request, Bytes single_use) {
  run_.store = &request.store;
  run_.searches.assign(request.searches.begin(), request.searches.end());
  run_.only = request.only;
  run_.single_use = single_use;
  run_.sinks = {};
  run_.gone.clear();
  if (!single_use.empty()) run_.searches.front().selection.count = single_.entry.rows;
  in_backend_ = is_short();
  if (!in_backend_) engine_.prepare();
}

Dispatcher::Skipped Dispatcher::run(const RunRequest& request,
                                    std::span<CandidateSink* const> sinks) {
  begin(request);
  return finish(sinks);
}

Dispatcher::Skipped Dispatcher::run(const RunRequest& request, CandidateSink& sink) {
  begin(request);
  return finish(sink);
}

void Dispatcher::start(const RunRequest& request) {
  begin(request);
  if (!in_backend_) engine_.post();
}

void Dispatcher::start(const PackedSegment& segment, const Search& search) {
  single_.entry = {random_id(), segment.shape, static_cast<uint32>(segment.labels.size()),
                   static_cast<uint32>(segment.bytes.size()), true};
  single_.bytes = segment.bytes;
  single_.set = open_segments(segment.shape, std::vector<SetMember>{{0, view_head(segment.bytes)}});
  begin({single_, {&search, 1}}, segment.bytes);
  if (!in_backend_) engine_.post();
}

Dispatcher::Skipped Dispatcher::finish(std::span<CandidateSink* const> sinks) {
  run_.sinks = sinks;
  if (in_backend_) {
    backend_.search(run_.only);
    if (run_.single_use.empty()) request_cache();
  } else {
    engine_.finish();
  }
  run_.searches.clear();
  std::ranges::sort(run_.gone);
  return run_.gone;
}

Dispatcher::Skipped Dispatcher::finish(CandidateSink& sink) {
  CandidateSink* const sinks[] = {&sink};
  return finish(sinks);
}

void Dispatcher::check_device() {
  if (chosen_device().is_gpu()) engine_.ask_share();
}

uint64 Dispatcher::load(SegmentStore& store) {
  begin({store, {}});
  return engine_.load();
}

}  // namespace akin::pg
