#include "src/pg/executor/join/join_source.h"

#include "src/pg/backend_context.h"

namespace akin::pg {
namespace {

/// Batches start small, to learn how many candidates a search needs.
constexpr size_t kFirstBatch = 24;
constexpr size_t kSmallBatch = 96;
/// The last batch is reranked while the engine idles, so a batch is a small share of the join.
constexpr size_t kBatchShare = 8;
constexpr size_t kLargestBatch = 768;
/// For one search. Any that needs more runs alone.
constexpr size_t kBatchCandidates = size_t{1} << 19;
/// For the queries and candidates of one batch of each source together. A join has a source for
/// each partition, and each holds up to two batches.
constexpr size_t kBatchBytes = size_t{12} << 20;
constexpr uint32 kFirstThresholdCount = 256;
/// A search gets this multiple of the candidates that nearly all recent ones needed. A top-k's need
/// hardly varies, while the rows within a threshold vary with the density around each query.
constexpr double kOrderedMargin = 1.3;
constexpr double kThresholdMargin = 4;
/// Small enough to stay in the processor's cache.
constexpr size_t kPackingBytes = size_t{10} << 20;

size_t packed_sources = 0;

/// About what a search takes while it waits in a batch, where it has a copy and a selector.
size_t bytes_in_batch(const Search& search) {
  return 2 * (search.row.data.size() + search.strands.size() * sizeof(Strand) +
              search.cells_per_residue() + search.selection.count * sizeof(Candidate));
}

}  // namespace

JoinSource::JoinSource(Relation index, Snapshot snapshot, ColumnType type)
    : index_(index), snapshot_(snapshot), decoder_(type) {}

JoinSource::JoinSource(TablePass& pass, ExprState* column, ColumnType type)
    : pass_(&pass), column_(column), decoder_(type) {}

JoinSource::~JoinSource() {
  if (packed_) --packed_sources;
  if (!own_.entries.empty() && *statistics().device != '\0')
    disconnect_engine();  // which drops its copies
}

/// As a seal would for an index with no cells.
void JoinSource::pack_tail() {
  std::map<Shape, std::vector<NewRow>> by_shape;
  for (const TailRow& row : contents_.tail.rows()) by_shape[row.shape].push_back(row);
  BackendContext here;
  PlacedReader no_segments({});
  const EmitSegment keep = [this](const PackedSegment& segment) {
    call_server([&] { own_.add(segment); });
  };
  for (const auto& [shape, rows] : by_shape) {
    const auto none = open_segments(shape, std::vector<SetMember>());
    codec_of(shape).seal({here, *none, no_segments, {}, keep, {}}, rows.back().quantiser, rows);
  }
}

void JoinSource::pack() {
  if (pass_ == nullptr) {
    read_index(index_, snapshot_);
    pack_tail();
  } else {
    for (packer_.emplace(kPackingBytes); pass_->next();) {
      if (const PackedSegment* segment =
              packer_->add(label_of(pass_->tid()), pass_->read(column_, decoder_)))
        own_.add(*segment);
    }
    while (const PackedSegment* segment = packer_->flush()) own_.add(*segment);
    packer_.reset();
  }
  own_.spool.finish();
  segments_ = {index_, contents_.version.log, &own_};
  contents_ = {};
  dispatcher_.check_device();
  packed_ = true;
  ++packed_sources;
}

/// A search that runs out of candidates costs as much as a dozen in a batch, while spare candidates
/// cost little. So it is enough for nearly all recent searches, with a margin.
uint32 JoinSource::next_count(const ScanRequest& request) {
  if (enough_ == 0)
    enough_ = request.ordered ? 3 * request.expected_fetches + 48 : kFirstThresholdCount;
  if (needs_.size() >= kFirstBatch / 2) {
    const auto high = needs_.end() - 1 - static_cast<ptrdiff_t>(needs_.size() / 32);
    std::ranges::nth_element(needs_, high);
    enough_ = (request.ordered ? kOrderedMargin : kThresholdMargin) * *high + 6;
    needs_.clear();
  }
  return static_cast<uint32>(
      std::min({enough_, double{kBatchCandidates}, static_cast<double>(segments_.rows() + 1)}));
}

/// Starts the searches of the rows from `row` on, as far as they are known and of one shape.
void JoinSource::start_batch(const ScanRequest& request, uint64 row, const Foresee& foresee) {
  Search model = request.search;
  const double depth = aim(model, next_count(request), std::max(request.depth, deepest_));
  const size_t grown =
      std::clamp(searched_ / kBatchShare, kSmallBatch, kLargestBatch) / kFirstBatch * kFirstBatch;
  const size_t most = std::min({searched_ == 0 ? kFirstBatch : grown,
                                kBatchBytes / packed_sources / bytes_in_batch(model) + 1,
                                dispatcher_.searches_in_a_step(segments_, model)});
  searches_.clear();
  for (next_row_ = row;
       searches_.size() < most && foresee(next_row_, searches_.emplace_back(model)); ++next_row_) {
    if (searches_.back().shape() == model.shape()) {
      started_.push_back(&coming_.emplace_back(next_row_, searches_.back()).found);
      coming_.back().depth = depth;
    } else {
      searches_.pop_back();
    }
  }
  searches_.resize(started_.size());
  ahead_segments_ = segments_;
  if (!searches_.empty()) ahead_.start({ahead_segments_, searches_});
  searches_.clear();
}

void JoinSource::finish_batch() {
  if (started_.empty()) return;
  started_sinks_.assign_range(started_);
  complete(ahead_segments_, started_, ahead_.finish(started_sinks_));
  segments_ = ahead_segments_;
  searched_ += started_.size();
  started_.clear();
  ++statistics().batches;
  statistics().add(std::exchange(ahead_link_.statistics, {}));
}

void JoinSource::search_alone(uint32 count) {
  depth_ = aim(request_->search, count_ = count, request_->depth);
  search_segments(current_.emplace(request_->search));
}

void JoinSource::prepare(ScanRequest& request, uint64 row, const Foresee& foresee) {
  request_ = &request;
  if (packed_) needs_.push_back(rows_taken() + 1);
  if (!packed_) pack();
  current_.reset();
  depth_ = INFINITY;
  if (request.search.shape() == kNullShape) return;

  // The searches that were started are the last in line.
  const auto skip_earlier = [&] {
    while (coming_.size() > started_.size() && coming_.front().row < row) coming_.pop_front();
  };
  skip_earlier();
  if (coming_.size() == started_.size()) {
    finish_batch();
    skip_earlier();
  }
  if (coming_.empty()) {
    start_batch(request, row, foresee);
    finish_batch();
  }
  if (coming_.empty() || !coming_.front().search.covers(request.search) ||
      (request.recall == 1 && coming_.front().depth < INFINITY)) {
    searched_ = 0;  // what was foreseen may all be wrong, so less is staked on it next time
    return search_alone(next_count(request));
  }
  current_.emplace(std::move(coming_.front().found));
  count_ = coming_.front().search.selection.count;
  depth_ = coming_.front().depth;
  coming_.pop_front();
  // The engine works on the next batch while the backend reranks this one.
  if (started_.empty() && (needs_.size() >= kFirstBatch / 2 || searched_ > kFirstBatch))
    start_batch(request, next_row_, foresee);
}

void JoinSource::collect(uint32 count) {
  if (current_ && current_->edge && (count > count_ || request_->depth > depth_)) {
    if (count == count_) deepest_ = request_->depth;
    // Sequences cost so much to score that they are all kept this time.
    search_alone(request_->scheme ? segments_.rows() + 1 : count);
  }
  if (current_) offer_all(*current_);
  offer_unscored(count);
}

}  // namespace akin::pg
