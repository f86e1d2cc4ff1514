#include "src/pg/executor/dispatcher.h"

extern "C" {
#include <common/pg_prng.h>
}

namespace akin::pg {
namespace {

/// Reading and scoring this much here takes about as long as a round trip to the engine.
constexpr uint64 kSmallBytes = uint64{256} << 10;
/// The cells of a first step. Steps double while they take less than kShortStepMs.
constexpr uint64 kFirstStepCells = uint64{1} << 33;
constexpr double kShortStepMs = 120;

uint64 step_cells = kFirstStepCells;  // suits the device that this backend last used

}  // namespace

void Dispatcher::begin(Relation index, const Directory& directory, const Search& search) {
  index_ = index;
  directory_ = &directory;
  request_.search = search;
  request_.index_bytes = 0;
  wanted_.clear();
  for (uint32 i = 0; i < directory.size(); ++i) {
    if (directory[i].bytes == 0 ||
        (search.shape() != kNullShape && directory[i].shape != search.shape()))
      continue;
    wanted_.push_back(i);
    request_.index_bytes += directory[i].bytes;
  }
  small_ = EngineLink::is_optional() && request_.index_bytes <= kSmallBytes &&
           request_.index_bytes * search.cells_per_residue() <= kSmallCells;
}

Bytes Dispatcher::read(uint32 segment) {
  if (index_ == nullptr) return lone_bytes_;
  const kernels::Stopwatch reading;
  if (segment_.size() < entry(segment).bytes) segment_.resize(entry(segment).bytes);
  const std::span bytes(segment_.data(), entry(segment).bytes);
  read_segment(index_, entry(segment), bytes);
  link_.statistics.timing.transfer_ms += reading.ms();
  return bytes;
}

bool Dispatcher::reply_is_sound(bool attached) const {
  const auto is_row = [this](const Candidate& candidate) {
    return candidate.segment < pending_.size() && !std::isnan(candidate.bound) &&
           candidate.slot < entry(pending_[candidate.segment]).rows;
  };
  const auto& missing = reply_.missing;
  return std::ranges::all_of(reply_.candidates, is_row) &&
         std::ranges::adjacent_find(missing, std::greater_equal()) == missing.end() &&
         (missing.empty() ||
          (missing.back() < pending_.size() && (!attached || missing.front() > 0)));
}

/// Asks for all pending segments, then again for those that are missing, with one of them attached
/// each time. What the engine does not score stays in pending_ or goes to leftover_.
void Dispatcher::offload(CandidateSink* sink) {
  // Sequences are worth sending for a single use, and a named device gets everything.
  const bool streams =
      sink != nullptr && (!EngineLink::is_optional() || !request_.search.strands.empty());
  leftover_.clear();
  request_.keep_attachment = false;
  for (Bytes attachment = index_ == nullptr ? lone_bytes_ : Bytes();;
       attachment = read(pending_.front())) {
    request_.segments.clear();
    for (const uint32 i : pending_) request_.segments.push_back(entry(i).id);
    const auto is_sound = [&] { return reply_is_sound(!attachment.empty()); };
    if (!link_.ask(request_, {attachment}, request_.index_bytes, reply_, is_sound, sink == nullptr))
      return;
    for (size_t i = 0; sink != nullptr && i < reply_.candidates.size(); ++i) {
      const Candidate& found = reply_.candidates[i];
      sink->offer({found.bound, pending_[found.segment], found.slot});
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
    request_.keep_attachment = pending_.front() < first_unkept;
  }
}

void Dispatcher::search_here(uint32 segment, CandidateSink& sink) {
  CHECK_FOR_INTERRUPTS();
  const PlacedSegment placed = view_segment(read(segment));
  request_.search.selection.limit = std::min(request_.search.selection.limit, sink.limit());
  {
    const Search* search = &request_.search;
    SearchResults results = akin::search(link_.here(), {&placed, 1}, {&search, 1});
    reply_.candidates = std::move(results.candidates.front());
    link_.statistics.timing += results.timing;
  }
  for (const Candidate& found : reply_.candidates) sink.offer({found.bound, segment, found.slot});
}

/// Searches the pending segments, in the request's share.
void Dispatcher::run_step(CandidateSink& sink) {
  if (small_) {
    if (*link_.statistics.device == '\0')
      link_.statistics.fall_back("the job is too small to gain from the engine");
  } else {
    offload(&sink);
    if (!leftover_.empty())
      link_.statistics.fall_back("the index exceeds the engine's memory limit");
    for (const uint32 segment : leftover_) search_here(segment, sink);
  }
  for (const uint32 segment : pending_) search_here(segment, sink);
}

void Dispatcher::finish(CandidateSink& sink) {
  Share& share = request_.search.share;
  auto next = wanted_.begin();
  do {
    // As many segments as fit in a step; or one, in shares.
    const auto first = next;
    uint64 cells = 0;
    for (; next != wanted_.end(); ++next) {
      const uint64 more = entry(*next).bytes * request_.search.cells_per_residue();
      if (next != first && cells + more > step_cells) break;
      cells += more;
    }
    const kernels::Stopwatch steps;
    for (share = {0, static_cast<uint32>(cells / step_cells + 1)}; share.number < share.count;
         ++share.number) {
      pending_.assign(first, next);
      run_step(sink);
    }
    if (cells > step_cells / 2) {
      const double full_step_ms =
          steps.ms() * static_cast<double>(step_cells) / static_cast<double>(cells);
      step_cells = full_step_ms < kShortStepMs       ? 2 * step_cells
                   : full_step_ms > 4 * kShortStepMs ? step_cells / 4 + 1
                                                     : step_cells;
    }
  } while (next != wanted_.end());
}

void Dispatcher::search(Relation index, const Directory& directory, const Search& search,
                        CandidateSink& sink) {
  begin(index, directory, search);
  for (const uint32 i : wanted_) link_.statistics.scored += directory[i].rows;
  finish(sink);
}

void Dispatcher::start(const PackedSegment& segment, const Search& search) {
  const auto rows = static_cast<uint32>(segment.labels.size());
  lone_bytes_ = segment.bytes;
  lone_entry_.assign(1, {random_id(), InvalidBlockNumber, segment.shape, rows,
                         static_cast<uint32>(lone_bytes_.size())});
  begin(nullptr, lone_entry_, search);
  request_.search.selection.count = rows;
  request_.keep_attachment = false;
  request_.segments.assign(1, lone_entry_.front().id);
  if (!small_ && lone_bytes_.size() * search.cells_per_residue() < step_cells)
    link_.post(request_, {lone_bytes_});
}

void Dispatcher::check_device() {
  if (!chosen_device().is_gpu()) return;
  request_ = {};
  link_.ask(request_, {}, 0, reply_, [] { return true; });
}

uint64 Dispatcher::load(Relation index, const Directory& directory) {
  begin(index, directory, {});
  pending_ = wanted_;
  offload(nullptr);
  uint64 bytes = request_.index_bytes;
  for (const uint32 i : leftover_) bytes -= directory[i].bytes;
  return bytes;
}

}  // namespace akin::pg
