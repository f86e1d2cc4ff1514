#include "src/pg/offload/dispatcher.h"

#include "src/core/sequence/sequence_segment.h"

extern "C" {
#include <common/pg_prng.h>
}

namespace akin::pg {
namespace {

using protocol::Keep;

/// Reading and scoring this much here takes about as long as a round trip to the engine.
constexpr uint64 kSmallBytes = uint64{256} << 10;
/// Work is counted in cells of alignment. One takes as long as this many products of codes.
constexpr uint64 kProductsPerCell = 8;
/// Two threads with SIMD take a tenth of a second for this, or less.
constexpr uint64 kFirstStepCells = uint64{1} << 32;
/// In the time that the slowest engine reads a byte, it aligns at least so many cells.
constexpr uint64 kCellsPerByte = 4;

StepSize last_step(kFirstStepCells);  // suits the device that this backend last used

/// A query has dispatchers for each partition, but only one runs at a time. So they share a buffer,
/// which goes when the last of them does.
std::shared_ptr<std::vector<std::byte>> shared_buffer() {
  static std::weak_ptr<std::vector<std::byte>> shared;
  auto buffer = shared.lock();
  if (!buffer) shared = buffer = std::make_shared<std::vector<std::byte>>();
  return buffer;
}

}  // namespace

void Dispatcher::begin(const RunRequest& request) {
  store_ = &request.store;
  wanted_.clear();
  const auto want = [&](uint32 i) {
    if (entry(i).bytes != 0 &&
        (request.searches.empty() || entry(i).shape == request.searches.front().shape()))
      wanted_.push_back(i);
  };
  if (request.only) std::ranges::for_each(*request.only, want);
  for (uint32 i = 0; !request.only && i < store_->size(); ++i) want(i);
  std::ranges::sort(wanted_);
  prepare(request.searches);
}

void Dispatcher::prepare(std::span<const Search> searches) {
  step_ = last_step;
  long_step_cells_ = 0;
  skipped_.clear();
  request_.searches.assign(searches.begin(), searches.end());
  request_.index_bytes = 0;
  for (const uint32 i : wanted_) request_.index_bytes += entry(i).bytes;
  // Searches with budgets are short, and each step would spend them anew.
  cells_per_byte_ = std::ranges::count(searches, 0, &Search::budget) / kProductsPerCell;
  for (const Search& search : searches) cells_per_byte_ += search.cells_per_residue();
  small_ = EngineLink::is_optional() && request_.index_bytes <= kSmallBytes &&
           request_.index_bytes * cells_per_byte_ <= kSmallCells;
}

size_t Dispatcher::searches_in_a_step(const SegmentStore& store, const Search& search) const {
  if (search.strands.empty()) return SIZE_MAX;  // vectors gain from sharing each step of many
  uint64 cells = 1;
  for (uint32 i = 0; i < store.size(); ++i) {
    const StoredSegment segment = store.segment(i);
    if (segment.shape == kSequenceShape && segment.bytes != 0)
      cells += search.cost_of(segment.bytes, segment.rows);
  }
  return last_step.cells() / cells + 1;
}

uint64 Dispatcher::cost_of(uint32 segment) const {
  const StoredSegment stored = entry(segment);
  if (stored.shape != kSequenceShape) return stored.bytes * cells_per_byte_;
  uint64 cells = 0;
  for (const Search& search : request_.searches) cells += search.cost_of(stored.bytes, stored.rows);
  return cells;
}

/// The width that keeps the engine busy with the first search, if there is one.
Share Dispatcher::ask_share() {
  auto& [request, reply] = probe_;
  request.searches.clear();
  if (!request_.searches.empty()) request.searches.push_back(request_.searches.front());
  const auto is_sound = [&share = reply.share] { return share.width > 0 && share.number == 0; };
  return link_.ask(request, {}, 0, reply, is_sound) ? reply.share : Share();
}

/// The first of the shares in which a segment of sequences is searched.
Share Dispatcher::divide(uint32 segment, uint64 cells) {
  Share share = ask_share();
  const StoredSegment stored = entry(segment);
  // An empty share would cost a trip. A step with a long query may be long, since it pauses, so
  // there it is safe to assume that the batches are full.
  const bool in_batches = request_.searches.front().has_long_query() && !share.counts_targets &&
                          stored.bytes / stored.rows <= kMaxInterleavedLength;
  const uint64 rows_in_a_share = uint64{share.width} * (in_batches ? kernels::kBatchLanes : 1);
  share.count = std::min<uint64>(cells / step_.cells() + 1,
                                 kernels::groups_for(stored.rows, rows_in_a_share));
  return share;
}

Bytes Dispatcher::read(uint32 segment) {
  if (store_ == nullptr) return single_use_bytes_;
  if (!buffer_) buffer_ = shared_buffer();
  const size_t size = entry(segment).bytes;
  const kernels::Stopwatch reading;
  if (buffer_->size() < size) {
    *buffer_ = std::vector<std::byte>();  // so that the old and the new are never held at once
    buffer_->resize(size);
  }
  const std::span bytes(buffer_->data(), size);
  if (!store_->read(segment, 0, bytes)) {
    skipped_.push_back(segment);
    return {};
  }
  link_.statistics.timing.transfer_ms += reading.ms();
  return bytes;
}

bool Dispatcher::reply_is_sound(bool attached) const {
  const auto is_row = [this](const Candidate& candidate) {
    return candidate.segment < pending_.size() && !std::isnan(candidate.bound) &&
           candidate.slot < entry(pending_[candidate.segment]).rows;
  };
  const auto& missing = reply_.missing;
  return reply_.candidates.size() == sinks_.size() &&
         std::ranges::all_of(
             reply_.candidates,
             [&](const auto& found) { return std::ranges::all_of(found, is_row); }) &&
         std::ranges::adjacent_find(missing, std::greater_equal()) == missing.end() &&
         (missing.empty() ||
          (missing.back() < pending_.size() && (!attached || missing.front() > 0)));
}

/// Asks for all pending segments, then again for those that are missing, with one of them attached
/// each time. What the engine does not score stays in pending_ or goes to leftover_.
void Dispatcher::offload() {
  // A segment is worth sending for a single use if it takes long to score, and a named device gets
  // everything.
  const bool streams = !sinks_.empty() && (!EngineLink::is_optional() || cells_per_byte_ > 0);
  leftover_.clear();
  request_.keep = Keep::kNot;
  for (Bytes attachment = store_ == nullptr ? read(0) : Bytes();;
       attachment = read(pending_.front())) {
    if (!skipped_.empty()) std::erase(pending_, skipped_.back());
    request_.segments.clear();
    for (const uint32 i : pending_) request_.segments.push_back({entry(i).id, i});
    const auto is_sound = [&] { return reply_is_sound(!attachment.empty()); };
    // The wait for the reply allows for a step that takes many seconds.
    if (!link_.ask(request_, {attachment}, request_.index_bytes + long_step_cells_ / kCellsPerByte,
                   reply_, is_sound, sinks_.empty()))
      return;
    link_.statistics.scored += reply_.rows_scored;
    for (size_t i = 0; i < sinks_.size(); ++i) {
      for (const Candidate& found : reply_.candidates[i])
        sinks_[i]->offer({found.bound, pending_[found.segment], found.slot});
    }
    if (reply_.missing.empty()) return pending_.clear();

    // Keeping a fixed part of an index that is too large, rather than its latest part, stops each
    // scan from evicting what the next one needs first.
    uint64 bytes = 0;
    const auto overflow = std::ranges::find_if(
        wanted_, [&](uint32 i) { return (bytes += entry(i).bytes) > reply_.capacity; });
    const uint32 first_unkept = overflow == wanted_.end() ? UINT32_MAX : *overflow;
    size_t still_pending = 0;
    for (const uint32 position : reply_.missing) {
      const uint32 segment = pending_[position];
      if (segment < first_unkept || streams) {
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
    request_.keep = pending_.front() >= first_unkept      ? Keep::kNot
                    : !entry(pending_.front()).is_private ? Keep::kForAll
                                                          : Keep::kForSession;
  }
}

void Dispatcher::search_here(uint32 segment) {
  CHECK_FOR_INTERRUPTS();
  const Bytes bytes = read(segment);
  if (bytes.empty()) return;
  const PlacedSegment placed = view_segment(bytes);
  {
    std::vector<const Search*> searches;
    for (Search& search : request_.searches) {
      search.selection.limit = std::min(search.selection.limit, sinks_[searches.size()]->limit());
      searches.push_back(&search);
    }
    SearchResults results = akin::search(link_.here(), {&placed, 1}, searches);
    reply_.candidates = std::move(results.candidates);
    link_.statistics.timing.kernel_ms += results.ms;
    link_.statistics.scored += results.rows;
  }
  for (size_t i = 0; i < sinks_.size(); ++i) {
    for (const Candidate& found : reply_.candidates[i])
      sinks_[i]->offer({found.bound, segment, found.slot});
  }
}

/// Searches the pending segments, in the searches' share.
void Dispatcher::run_step() {
  if (small_) {
    if (*link_.statistics.device == '\0')
      link_.statistics.fall_back("the job is too small to gain from the engine");
  } else {
    offload();
    if (!leftover_.empty())
      link_.statistics.fall_back("the index exceeds the engine's memory limit");
    for (const uint32 segment : leftover_) search_here(segment);
  }
  for (const uint32 segment : pending_) search_here(segment);
}

Dispatcher::Skipped Dispatcher::finish(std::span<CandidateSink* const> sinks) {
  sinks_ = sinks;
  const bool in_shares = request_.searches.front().shape() == kSequenceShape;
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
    Share share = in_shares && !small_ && cells >= step_.cells() ? divide(*first, cells) : Share();
    long_step_cells_ = request_.searches.front().has_long_query() ? cells / share.count : 0;
    for (; share.number < share.count; ++share.number) {
      for (Search& search : request_.searches) search.share = share;
      pending_.assign(first, next);
      run_step();
    }
    step_.record(cells, steps.ms(), reply_.outcome.contended);
  } while (next != wanted_.end());
  request_.searches.clear();
  reply_.candidates.clear();
  last_step = step_;
  std::ranges::sort(skipped_);
  skipped_.erase(std::unique(skipped_.begin(), skipped_.end()), skipped_.end());
  return skipped_;
}

/// Sends the first request ahead, if it is also the only step.
void Dispatcher::post(Bytes attachment) {
  uint64 cells = 0;
  for (const uint32 i : wanted_) cells += cost_of(i);
  if (small_ || cells >= step_.cells()) return;
  request_.keep = Keep::kNot;
  request_.segments.clear();
  for (const uint32 i : wanted_) request_.segments.push_back({entry(i).id, i});
  link_.post(request_, {attachment});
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
  post({});
}

void Dispatcher::start(const PackedSegment& segment, const Search& search) {
  store_ = nullptr;
  single_use_ = {random_id(), segment.shape, static_cast<uint32>(segment.labels.size()),
                 static_cast<uint32>(segment.bytes.size())};
  single_use_bytes_ = segment.bytes;
  wanted_.assign(1, 0);
  prepare({&search, 1});
  request_.searches.front().selection.count = segment.labels.size();
  post(segment.bytes);
}

Dispatcher::Skipped Dispatcher::finish(CandidateSink& sink) {
  CandidateSink* const sinks[] = {&sink};
  return finish(sinks);
}

void Dispatcher::check_device() {
  if (chosen_device().is_gpu()) ask_share();
}

uint64 Dispatcher::load(SegmentStore& store) {
  begin({store, {}});
  sinks_ = {};
  pending_ = wanted_;
  offload();
  uint64 bytes = request_.index_bytes;
  for (const uint32 i : leftover_) bytes -= entry(i).bytes;
  return bytes;
}

}  // namespace akin::pg
