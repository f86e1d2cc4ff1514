#include "src/pg/executor/join/join_source.h"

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
  return 2 * (search.vector.size() * sizeof(float) + search.strands.size() * sizeof(Strand) +
              search.cells_per_residue() + search.selection.count * sizeof(Candidate));
}

}  // namespace

JoinSource::JoinSource(Relation index, Snapshot snapshot, ColumnType type)
    : snapshot_(snapshot), decoder_(type) {
  segments_.index = index;
}

JoinSource::JoinSource(TablePass& pass, ExprState* column, ColumnType type)
    : pass_(&pass), column_(column), decoder_(type) {}

JoinSource::~JoinSource() {
  if (packed_) --packed_sources;
  if (spool_.size() > 0 && *statistics().device != '\0')
    disconnect_engine();  // which drops its copies
}

void JoinSource::keep(const PackedSegment* segment) {
  if (segment == nullptr) return;
  // Each starts where its blocks are aligned.
  std::ranges::copy(segment->bytes, spool_.extend(TYPEALIGN(64, segment->bytes.size())));
  entries_.push_back(entry_for(*segment));
  std::ranges::transform(segment->labels, std::back_inserter(tids_.emplace_back()), tid_of_label);
}

void JoinSource::pack() {
  const auto restart = [this] {
    packer_.emplace(kPackingBytes);
    spool_.clear();
    entries_.clear();
    tids_.clear();
  };
  const auto add = [this](const ItemPointerData& tid, const Row& row) {
    keep(packer_->add(label_of(tid), row));
  };
  if (pass_ == nullptr) {
    read_index(snapshot_, restart, add);
  } else {
    for (restart(); pass_->next();) add(pass_->tid(), pass_->read(column_, decoder_));
  }
  while (const PackedSegment* segment = packer_->flush()) keep(segment);
  packer_.reset();

  spool_.finish();
  segments_.spool = &spool_;
  size_t offset = 0;
  for (const DirectoryEntry& entry : entries_) {
    segments_.directory.push_back(entry);
    segments_.packed.push_back(offset);
    offset += TYPEALIGN(64, entry.bytes);
  }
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
      std::min({enough_, double{kBatchCandidates}, static_cast<double>(segment_rows() + 1)}));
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
      started_.push_back(&coming_.emplace_back(next_row_, searches_.back()));
      coming_.back().depth = depth;
    } else {
      searches_.pop_back();
    }
  }
  searches_.resize(started_.size());
  if (!searches_.empty()) ahead_.start({segments_, searches_});
  searches_.clear();
}

void JoinSource::finish_batch() {
  if (started_.empty()) return;
  ahead_.finish(started_);
  searched_ += started_.size();
  started_.clear();
  ++statistics().batches;
  statistics().add(std::exchange(ahead_link_.statistics, {}));
}

void JoinSource::search_alone(uint32 count) {
  request_->search.selection.count = count_ = count;
  alone_.emplace(0, request_->search);
  search_segments(count, *alone_);
  candidates_ = alone_->best.take();
}

void JoinSource::prepare(ScanRequest& request, uint64 row, const Foresee& foresee) {
  request_ = &request;
  if (packed_) needs_.push_back(rows_taken() + 1);
  if (!packed_) pack();
  candidates_.clear();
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
  candidates_ = coming_.front().best.take();
  count_ = coming_.front().search.selection.count;
  depth_ = coming_.front().depth;
  coming_.pop_front();
  // The engine works on the next batch while the backend reranks this one.
  if (started_.empty() && (needs_.size() >= kFirstBatch / 2 || searched_ > kFirstBatch))
    start_batch(request, next_row_, foresee);
}

void JoinSource::collect(uint32 count) {
  if (request_->search.shape() != kNullShape && (count > count_ || request_->depth > depth_) &&
      candidates_.size() == count_) {
    if (count == count_) deepest_ = request_->depth;
    // Sequences cost so much to score that they are all kept this time.
    search_alone(request_->scheme ? segment_rows() + 1 : count);
  }
  for (const Candidate& candidate : candidates_) offer(candidate);
  offer_unscored(count);
}

ItemPointerData JoinSource::tid_of(const Candidate& candidate) {
  if (candidate.segment < segments_.first_packed()) return tid_in_index(candidate);
  return tids_[candidate.segment - segments_.first_packed()][candidate.slot];
}

}  // namespace akin::pg
