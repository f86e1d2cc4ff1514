#include "src/pg/offload/engine_search.h"

#include "src/core/sequence/sequence_segment.h"
#include "src/pg/offload/cached_reader.h"
#include "src/pg/worker/attached_cache.h"

extern "C" {
#include <common/pg_prng.h>
}

namespace akin::pg {
namespace {

/// Two threads with SIMD take a tenth of a second for this, or less.
constexpr uint64 kFirstStepCells = uint64{1} << 32;
/// In the time that the slowest engine reads a byte, it aligns at least so many cells.
constexpr uint64 kCellsPerByte = 4;
/// Between two checks for a cancel.
constexpr double kHugePageTurnMs = 20;

StepSize last_step(kFirstStepCells);  // suits the device that this backend last used

bool make_huge_pages() {
  const auto cache = attached_cache();
  return cache && cache->make_huge_pages(kHugePageTurnMs);
}

}  // namespace

EngineSearch::~EngineSearch() {
  std::ranges::for_each(private_, forget_segment);
}

void EngineSearch::prepare() {
  started_ = protocol::current_tick();
  step_ = last_step;
  long_step_cells_ = 0;
  cells_per_byte_ = run_.cells_per_byte();
  run_.list_segments(run_.only, wanted_);
  ends_.resize(run_.store->size());
  request_.searches = run_.searches;
  request_.index_bytes = 0;
  uint64 end = 0;
  for (const uint32 segment : wanted_) {
    const uint32 bytes = run_.store->segment(segment).bytes;
    request_.index_bytes += bytes;
    ends_[segment] = end += protocol::whole_pages(bytes);
  }
}

size_t EngineSearch::searches_in_a_step(const SegmentStore& store, const Search& search) {
  if (search.strands.empty()) return SIZE_MAX;  // vectors gain from sharing each step of many
  uint64 cells = 1;
  for (uint32 i = 0; i < store.size(); ++i) {
    const StoredSegment segment = store.segment(i);
    if (segment.shape == kSequenceShape && segment.bytes != 0)
      cells += search.cost_of(segment.bytes, segment.rows);
  }
  return last_step.cells() / cells + 1;
}

uint64 EngineSearch::cost_of(uint32 segment) const {
  const StoredSegment stored = run_.store->segment(segment);
  if (stored.shape != kSequenceShape) return stored.bytes * cells_per_byte_;
  uint64 cells = 0;
  for (const Search& search : run_.searches) cells += search.cost_of(stored.bytes, stored.rows);
  return cells;
}

Share EngineSearch::ask_share(bool essential) {
  auto& [request, reply] = probe_;
  request.searches.clear();
  if (!run_.searches.empty()) request.searches.push_back(run_.searches.front());
  const auto is_sound = [&share = reply.share] { return share.width > 0 && share.number == 0; };
  return link_.ask(request, {}, 0, reply, is_sound, essential) ? reply.share : Share();
}

/// The first of the shares in which a segment of sequences is searched.
Share EngineSearch::divide(uint32 segment, uint64 cells) {
  Share share = ask_share();
  const StoredSegment stored = run_.store->segment(segment);
  // An empty share would cost a trip. A step with a long query may be long, since it pauses, so
  // there it is safe to assume that the batches are full.
  const bool in_batches = run_.searches.front().has_long_query() && !share.counts_targets &&
                          stored.bytes / stored.rows <= kMaxInterleavedLength;
  const uint64 rows_in_a_share = uint64{share.width} * (in_batches ? kernels::kBatchLanes : 1);
  share.count = std::min<uint64>(cells / step_.cells() + 1,
                                 kernels::groups_for(stored.rows, rows_in_a_share));
  return share;
}

void EngineSearch::name(std::span<const uint32> segments, bool may_load) {
  request_.may_load = may_load;
  // An approximate search chooses among the cells of all segments at once. If they do not all fit,
  // the backend reads just the cells that it probes.
  request_.needs_all = run_.is_approximate() && EngineLink::is_optional();
  request_.segments.clear();
  for (const uint32 i : segments)
    request_.segments.push_back({run_.store->segment(i).id, i, ends_[i]});
}

bool EngineSearch::reply_is_sound(std::span<const uint32> segments) const {
  const auto is_row = [&](const Candidate& candidate) {
    return candidate.segment < segments.size() && !std::isnan(candidate.bound) &&
           candidate.slot < run_.store->segment(segments[candidate.segment]).rows;
  };
  const auto& missing = reply_.missing;
  return reply_.candidates.size() == run_.sinks.size() &&
         std::ranges::all_of(
             reply_.candidates,
             [&](const auto& found) { return std::ranges::all_of(found, is_row); }) &&
         std::ranges::adjacent_find(missing, std::greater_equal(),
                                    &protocol::MissingSegment::position) == missing.end() &&
         (missing.empty() || missing.back().position < segments.size());
}

/// One request, whose candidates go to the sinks. False if the engine failed.
bool EngineSearch::ask(std::span<const uint32> segments, bool may_load, Bytes attachment) {
  name(segments, may_load);
  // The wait for the reply allows for a step that takes many seconds.
  if (!link_.ask(
          request_, {attachment}, request_.index_bytes + long_step_cells_ / kCellsPerByte, reply_,
          [&] { return reply_is_sound(segments); }, run_.sinks.empty()))
    return false;
  link_.statistics.scored += reply_.rows_scored;
  for (size_t i = 0; i < run_.sinks.size(); ++i) {
    for (const Candidate& found : reply_.candidates[i])
      run_.sinks[i]->offer({found.bound, segments[found.segment], found.slot});
  }
  return true;
}

/// Puts a segment in the shared cache, in the place of what nobody has used since the run began.
bool EngineSearch::cache(uint32 segment) {
  const StoredSegment stored = run_.store->segment(segment);
  if (stored.is_private && std::ranges::count(private_, stored.id) == 0)
    private_.push_back(stored.id);
  CachedReader reader(*run_.store, run_.gone);
  const bool loaded = reader.load(segment, started_);
  link_.statistics.timing.transfer_ms += reader.store_ms();
  return loaded;
}

/// Passes a segment's bytes to `send`, which returns false if the engine failed.
template <class Send>
bool EngineSearch::send(uint32 segment, bool unless_cached, Send send) {
  CachedReader reader(*run_.store, run_.gone);
  reader.stop_admitting();
  const size_t size =
      unless_cached && reader.is_cached(segment) ? 0 : run_.store->segment(segment).bytes;
  const std::byte* bytes = reader.read(segment, 0, size);
  link_.statistics.timing.transfer_ms += reader.store_ms();
  bool answered = true;
  if (bytes != nullptr) call_server([&] { answered = send(Bytes(bytes, size)); });
  return answered;
}

bool EngineSearch::upload(uint32 segment, protocol::DeviceChoice home) {
  const StoredSegment stored = run_.store->segment(segment);
  protocol::UploadRequest request{{}, home, stored.id, stored.is_private};
  return send(segment, true, [&](Bytes bytes) {
    return link_.ask(
        request, {bytes}, stored.bytes, upload_reply_, [] { return true; }, run_.sinks.empty());
  });
}

/// Brings the segments that the last reply missed to their homes. False if the engine failed.
bool EngineSearch::load_missing() {
  const size_t count = reply_.missing.size();
  // Starting at random lets backends that miss together share the loading.
  const uint64 first = pg_prng_uint32(&pg_global_prng_state);
  for (size_t i = 0; i < count; ++i) {
    CHECK_FOR_INTERRUPTS();
    const protocol::MissingSegment& missing = reply_.missing[(first + i) % count];
    if (missing.home.is_gpu()) {
      if (!upload(pending_[missing.position], missing.home)) return false;
    } else if (missing.has_home()) {
      cache(pending_[missing.position]);
    }
  }
  return true;
}

/// Sends the pending segments one by one, each for a single use. False if the engine failed.
bool EngineSearch::stream_pending() {
  for (; !pending_.empty(); pending_.pop_back()) {
    if (!send(pending_.back(), false,
              [this](Bytes bytes) { return ask({&pending_.back(), 1}, false, bytes); }))
      return false;
  }
  return true;
}

/// Has the engine score the pending segments that it holds or can be given to keep, and leaves the
/// others pending. False if it failed.
bool EngineSearch::offload() {
  if (!ask(pending_, true, run_.single_use)) return false;
  const bool can_be_completed =
      !request_.needs_all ||
      std::ranges::all_of(reply_.missing, &protocol::MissingSegment::has_home);
  if (reply_.put_off && can_be_completed && !(load_missing() && ask(pending_, false))) return false;
  if (reply_.put_off) return true;
  for (size_t i = 0; i < reply_.missing.size(); ++i)
    pending_[i] = pending_[reply_.missing[i].position];
  pending_.resize(reply_.missing.size());
  return true;
}

/// Searches the pending segments, in the searches' share.
void EngineSearch::run_step() {
  if (offload() && !pending_.empty()) {
    // A segment is worth sending for a single use if it takes long to score, and a named device
    // gets everything.
    if (!EngineLink::is_optional() || cells_per_byte_ > 0) {
      stream_pending();
    } else {
      link_.statistics.fall_back("the index exceeds the engine's memory limit");
    }
  }
  if (!pending_.empty()) backend_.search(pending_.size() == wanted_.size() ? run_.only : pending_);
}

void EngineSearch::post() {
  uint64 cells = 0;
  for (const uint32 i : wanted_) cells += cost_of(i);
  if (cells >= step_.cells()) return;
  name(wanted_, true);
  link_.post(request_, {run_.single_use});
}

void EngineSearch::finish() {
  const bool in_shares = run_.searches.front().shape() == kSequenceShape;
  const auto has_no_rows = [this](uint32 segment) {
    return run_.store->segment(segment).rows == 0;
  };
  auto next = wanted_.begin();
  do {
    // As many segments as fit in a step; or one, and of sequences in shares.
    const auto first = next;
    uint64 cells = 0;
    for (; next != wanted_.end(); ++next) {
      const uint64 more = cost_of(*next);
      if (next != first && cells + more > step_.cells()) break;
      cells += more;
    }
    const kernels::Stopwatch steps;
    Share share = in_shares && cells >= step_.cells() ? divide(*first, cells) : Share();
    long_step_cells_ = run_.searches.front().has_long_query() ? cells / share.count : 0;
    for (; share.number < share.count; ++share.number) {
      for (size_t i = 0; i < run_.searches.size(); ++i)
        run_.searches[i].share = request_.searches[i].share = share;
      pending_.assign(first, next);
      std::copy_if(wanted_.begin(), first, std::back_inserter(pending_), has_no_rows);
      std::copy_if(next, wanted_.end(), std::back_inserter(pending_), has_no_rows);
      run_step();
    }
    step_.record(cells, steps.ms(), reply_.outcome.contended);
  } while (next != wanted_.end());
  request_.searches.clear();
  reply_.candidates.clear();
  last_step = step_;
}

uint64 EngineSearch::load() {
  if (EngineLink::is_optional()) {
    // Short searches read the shared cache, whichever devices the long ones go to.
    ask_share(true);
    for (auto next = wanted_.begin(); next != wanted_.end() && cache(*next); ++next)
      CHECK_FOR_INTERRUPTS();
  }
  pending_ = wanted_;
  offload();
  while (make_huge_pages()) CHECK_FOR_INTERRUPTS();
  uint64 bytes = request_.index_bytes;
  for (const uint32 i : pending_) bytes -= run_.store->segment(i).bytes;
  return bytes;
}

}  // namespace akin::pg
