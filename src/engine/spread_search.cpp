#include "src/engine/spread_search.h"

#include "src/engine/sliced_search.h"

namespace akin::engine {
namespace {

using protocol::SearchReply;
using protocol::SearchRequest;

/// So many queries take as long again as reading the codes.
constexpr double kQueriesPerPass = 8;
/// What a search that prunes is expected to read of an index.
constexpr double kPrunedShare = 0.15;
/// A cell's centroid is this share of its codes: a large index has cells of 400 rows.
constexpr double kCentroidShare = 1.0 / 400;
/// A search that prunes goes to the device so many more times, for a first limit and a sieve.
constexpr double kPruningTrips = 2;
/// A segment moves to its owner only if that is so much faster than its holder.
constexpr double kWorthMoving = 2;
/// For each residue of the query, each thread of the batch kernel keeps two vectors of this size.
constexpr uint64_t kBytesPerResidue = 2 * uint64_t{kernels::kBatchLanes};

}  // namespace

class SpreadSearch {
 public:
  SpreadSearch(std::span<const SearchRequest* const> requests, protocol::Bytes attachment)
      : first_(*requests.front()),
        attachment_(attachment),
        kind_(first_.shape() == kSequenceShape ? Work::kCells : Work::kCodes) {
    for (const SearchRequest* request : requests) {
      for (const Search& search : request->searches) {
        searches_.push_back(&search);
        by_cells_ += search.uses_cells() ? 1 : 0;
        prunes_ = prunes_ || (search.prunes && !search.effort);
        const auto bytes = static_cast<double>(first_.index_bytes);
        most_bytes_ =
            std::max(most_bytes_,
                     search.effort   ? static_cast<double>(search.effort.rows) * search.shape().dims
                     : search.prunes ? bytes * kPrunedShare
                                     : bytes);
        work_per_byte_ += kind_ == Work::kCells
                              ? static_cast<double>(search.cells_per_residue()) / search.share.count
                              : 1 / kQueriesPerPass;
      }
    }
  }

  DevicePool::Job job() const {
    return {first_.device, kind_,
            (searches_.empty() ? static_cast<double>(first_.index_bytes) : most_bytes_) *
                work_per_byte_,
            attachment_.empty() ? first_.index_bytes : 0, searches_.size()};
  }

  /// If it is `sliced`, the host's part only starts, and resume() runs the rest.
  std::vector<DevicePool::Part> plan(const DeviceGroup& group, bool sliced) {
    sliced_.reset();
    share_ = std::ranges::max(group.members, {}, [this](DeviceState* member) {
               return member->rate(kind_);
             })->narrowest_share(!searches_.empty() && searches_.front()->has_long_query());
    missing_.clear();
    tasks_.assign(group.members.size(), {});
    if (attachment_.empty()) {
      for (uint32_t i = 0; i < first_.segments.size(); ++i) assign(group, i);
    } else {
      place_attachment(group);
    }
    put_off_ = std::ranges::any_of(missing_, [this](const protocol::MissingSegment& segment) {
      return first_.needs_all || (first_.may_load && segment.has_home());
    });
    if (put_off_) tasks_.assign(tasks_.size(), {});

    std::vector<DevicePool::Part> parts(tasks_.size());
    for (size_t i = 0; i < parts.size() && first_.shape() != kNullShape; ++i) {
      if (tasks_[i].positions.empty()) continue;
      if (sliced && !group.members[i]->id().is_gpu()) {
        parts[i] = [this, i, threads = group.members[i]->threads()](kernels::Device& /*device*/) {
          sliced_shift_ = &tasks_[i];
          sliced_.emplace(threads, tasks_[i].placed, searches_);
          return 0;
        };
      } else {
        parts[i] = [this, i, use = cell_use_on(*group.members[i], group.shares[i])](
                       kernels::Device& device) { return search_on(device, tasks_[i], use); };
      }
    }
    return parts;
  }

  bool is_sliced() const { return sliced_.has_value(); }

  /// Runs a slice of the host's part, and returns whether that is done.
  bool resume() {
    std::optional<SearchResults> results = sliced_->resume();
    if (results) sliced_shift_->results = std::move(*results);
    return results.has_value();
  }

  /// For the requests in turn.
  SearchReply reply_to(const SearchRequest& request, const protocol::Outcome& outcome) {
    SearchReply reply{outcome, put_off_, share_, 0, missing_, {}};
    // Of merged requests, each is told its share.
    for (const DeviceTask& task : tasks_)
      reply.rows_scored +=
          task.results.rows * request.searches.size() / std::max<size_t>(1, searches_.size());
    for (size_t i = 0; i < request.searches.size() && outcome.failure.empty(); ++i, ++replied_) {
      std::vector<Candidate>& found = reply.candidates.emplace_back();
      for (const DeviceTask& task : tasks_) {
        if (task.results.candidates.empty()) continue;
        for (const Candidate& row : task.results.candidates[replied_])
          found.push_back({row.bound, task.positions[row.segment], row.slot});
      }
    }
    return reply;
  }

 private:
  /// What one device does.
  struct DeviceTask {
    bool uploads = false;  ///< its one segment is the attachment, which goes to a GPU
    std::vector<uint32_t> positions;
    std::vector<PlacedSegment> placed;
    /// Those of the host, which backends may evict at any time.
    std::vector<DeviceMemory::Held> pinned;
    SearchResults results;

    void add(uint32_t position, const PlacedSegment& segment) {
      positions.push_back(position);
      placed.push_back(segment);
    }
    void add(uint32_t position, const DeviceState& holder, DeviceMemory::Held held) {
      add(position, *held);
      if (!holder.id().is_gpu()) pinned.push_back(std::move(held));
    }
  };

  /// Runs something that reads a segment's header, which may be damaged.
  static void attempt(DeviceState& state, const std::function<void(kernels::Device&)>& step) {
    const std::string failure = state.attempt(step);
    if (!failure.empty()) throw DevicePool::MemberFailed{&state, failure};
  }

  void place_attachment(const DeviceGroup& group) {
    const size_t owner = owner_of(group.shares, first_.segments.front().number);
    DeviceState& state = *group.members[owner];
    tasks_[owner].uploads = state.id().is_gpu();
    attempt(state,
            [&](kernels::Device& /*device*/) { tasks_[owner].add(0, view_segment(attachment_)); });
  }

  void assign(const DeviceGroup& group, uint32_t position) {
    const protocol::SegmentName& name = first_.segments[position];
    const size_t owner = owner_of(group.shares, name.number);
    const DeviceState& home = *group.members[owner];
    // Keeping a fixed part of an index that is too large, rather than its latest part, stops each
    // scan from evicting what the next one needs first.
    const bool fits = name.end <= group.capacity;
    for (size_t turn = 0; turn < group.members.size(); ++turn) {
      const size_t i = (owner + turn) % group.members.size();
      DeviceState& member = *group.members[i];
      if (turn > 0 && first_.may_load && fits &&
          member.rate(kind_) * kWorthMoving < home.rate(kind_))
        continue;
      DeviceMemory::Held held;
      const auto find = [&](kernels::Device& /*device*/) { held = member.memory().find(name.id); };
      attempt(member, std::cref(find));
      if (held) return tasks_[i].add(position, member, std::move(held));
    }
    missing_.push_back({position, fits ? home.id() : protocol::DeviceChoice()});
  }

  /// Cells are ranked by one thread of the host. A fast GPU reads all rows in less time than that.
  CellUse cell_use_on(const DeviceState& state, double share) const {
    if (!state.id().is_gpu() || by_cells_ == 0) return CellUse::kAsAsked;
    const auto bytes = static_cast<double>(first_.index_bytes);
    const double ranking_ms =
        static_cast<double>(by_cells_) * share * bytes * kCentroidShare / thread_rate(kind_);
    const double saved_ms = share * (bytes - most_bytes_) * work_per_byte_ / state.rate(kind_);
    return saved_ms > ranking_ms + (prunes_ ? kPruningTrips * kGpuTripMs : 0) ? CellUse::kAsAsked
                                                                              : CellUse::kNone;
  }

  double search_on(kernels::Device& device, DeviceTask& task, CellUse cell_use) const {
    std::optional<ResidentSegment> uploaded;
    if (task.uploads) task.placed.front() = uploaded.emplace(device, attachment_).placed();
    task.results = search(device, task.placed, searches_, cell_use);
    // Other searches spend much of their time choosing what to scan.
    if (task.uploads || (by_cells_ > 0 && cell_use == CellUse::kAsAsked)) return 0;
    return static_cast<double>(task.results.bytes) *
           (kind_ == Work::kCells ? 1 : work_per_byte_ / static_cast<double>(searches_.size()));
  }

  const SearchRequest& first_;
  protocol::Bytes attachment_;
  Work kind_;
  std::vector<const Search*> searches_;
  double work_per_byte_ = 1;
  double most_bytes_ = 0;  // that any search is likely to read
  size_t by_cells_ = 0;    // searches that ask to use them
  bool prunes_ = false;

  bool put_off_ = false;
  Share share_;
  std::vector<protocol::MissingSegment> missing_;
  std::vector<DeviceTask> tasks_;
  size_t replied_ = 0;
  DeviceTask* sliced_shift_ = nullptr;
  std::optional<SlicedSearch> sliced_;  // last, so that it is unwound first
};

std::vector<SearchReply> spread_search(DevicePool& pool,
                                       std::span<const SearchRequest* const> requests,
                                       protocol::Bytes attachment) {
  SpreadSearch spread(requests, attachment);
  const protocol::Outcome outcome = pool.run(
      spread.job(), [&spread](const DeviceGroup& group) { return spread.plan(group, false); });
  std::vector<SearchReply> replies;
  for (const SearchRequest* request : requests)
    replies.push_back(spread.reply_to(*request, outcome));
  return replies;
}

uint64_t LongSearch::working_bytes(const SearchRequest& request, size_t threads) {
  uint64_t longest = 0;
  for (const Search& search : request.searches) {
    if (search.has_long_query())
      longest = std::max<uint64_t>(longest, search.strands.front().residues.size());
  }
  return longest * kBytesPerResidue * threads;
}

LongSearch::LongSearch(DevicePool& pool, SearchRequest request, protocol::Message message)
    : host_(pool.host()), request_(std::move(request)), message_(std::move(message)) {
  const SearchRequest* alone[] = {&request_};
  spread_ = std::make_unique<SpreadSearch>(alone, message_.attachment);
  outcome_ = pool.run(spread_->job(),
                      [this](const DeviceGroup& group) { return spread_->plan(group, true); });
}

LongSearch::~LongSearch() = default;

std::optional<SearchReply> LongSearch::resume() {
  const kernels::Stopwatch slice;
  bool done = true;
  if (outcome_.failure.empty() && spread_->is_sliced())
    outcome_.failure =
        host_.attempt([&](kernels::Device& /*device*/) { done = spread_->resume(); });
  outcome_.kernel_ms += slice.ms();
  if (!done) return std::nullopt;
  return spread_->reply_to(request_, outcome_);
}

}  // namespace akin::engine
