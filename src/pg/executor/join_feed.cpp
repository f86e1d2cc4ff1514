#include "src/pg/executor/join_feed.h"

namespace akin::pg {
namespace {

/// Batches start small, to learn how many candidates a search needs.
constexpr size_t kFirstBatch = 24;
constexpr size_t kBatchGrowth = 8;
constexpr size_t kLargestBatch = 384;
constexpr size_t kBatchCandidates = size_t{1} << 19;
constexpr uint32 kFirstThresholdCount = 256;
/// Small enough to stay in the processor's cache.
constexpr size_t kPackingBytes = size_t{10} << 20;

}  // namespace

JoinFeed::JoinFeed(Relation index, Snapshot snapshot, ColumnType type)
    : snapshot_(snapshot), decoder_(type) {
  segments_.index = index;
}

JoinFeed::JoinFeed(TablePass& pass, ExprState* column, ColumnType type)
    : pass_(&pass), column_(column), decoder_(type) {}

JoinFeed::~JoinFeed() {
  if (spool_.size() > 0 && *statistics().device != '\0')
    disconnect_engine();  // which drops its copies
}

void JoinFeed::keep(const PackedSegment* segment) {
  if (segment == nullptr) return;
  // Each starts where its blocks are aligned.
  std::ranges::copy(segment->bytes, spool_.extend(TYPEALIGN(64, segment->bytes.size())));
  entries_.push_back(entry_for(*segment));
  std::ranges::transform(segment->labels, std::back_inserter(tids_.emplace_back()), tid_of_label);
}

void JoinFeed::pack() {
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

  Bytes rest = spool_.contents().bytes;
  for (const DirectoryEntry& entry : entries_) {
    segments_.directory.push_back(entry);
    segments_.packed.push_back(rest.first(entry.bytes));
    rest = rest.subspan(TYPEALIGN(64, entry.bytes));
  }
  dispatcher_.check_device();
  packed_ = true;
}

/// A search that runs out of candidates costs as much as a dozen in a batch, while spare candidates
/// cost little. So it is enough for nearly all recent searches, with a margin.
uint32 JoinFeed::next_count(const Quest& quest) {
  if (enough_ == 0)
    enough_ = quest.ordered ? 3 * quest.expected_fetches + 48 : kFirstThresholdCount;
  if (needs_.size() >= kFirstBatch / 2) {
    const auto high = needs_.end() - 1 - static_cast<ptrdiff_t>(needs_.size() / 32);
    std::ranges::nth_element(needs_, high);
    enough_ = (quest.ordered ? 1.5 : 4) * *high + 8;
    needs_.clear();
  }
  return static_cast<uint32>(
      std::min({enough_, double{kBatchCandidates}, static_cast<double>(segment_rows() + 1)}));
}

/// Runs the quest's search, and up to `most` with those that follow, and puts them first in line.
void JoinFeed::run_batch(const Quest& quest, uint64 row, uint32 count, size_t most,
                         const Foresee& foresee) {
  searches_.assign(1, quest.search);
  searches_.front().selection.count = count;
  sinks_.assign(1, &coming_.emplace_front(row, searches_.front()));
  while (searches_.size() < most) {
    searches_.push_back(searches_.front());
    const bool exists = foresee(++row, searches_.back());
    if (exists && searches_.back().shape() == quest.search.shape()) {
      sinks_.push_back(&coming_.emplace_back(row, searches_.back()));
    } else {
      searches_.pop_back();
    }
    if (!exists) break;
  }
  dispatcher_.search(segments_, searches_, sinks_);
  ++statistics().batches;
}

void JoinFeed::take_first() {
  candidates_ = coming_.front().best.take();
  count_ = coming_.front().search.selection.count;
  coming_.pop_front();
}

void JoinFeed::prepare(const Quest& quest, uint64 row, const Foresee& foresee) {
  if (packed_) needs_.push_back(rows_taken() + 1);
  if (!packed_) pack();
  candidates_.clear();
  if (quest.search.shape() == kNullShape) return;

  while (!coming_.empty() && coming_.front().row < row) coming_.pop_front();
  if (coming_.empty()) {
    const uint32 count = next_count(quest);
    batch_ = std::clamp(batch_ * kBatchGrowth, kFirstBatch, kLargestBatch);
    run_batch(quest, row, count,
              std::min({batch_, kBatchCandidates / count,
                        dispatcher_.searches_in_a_step(segments_, quest.search)}),
              foresee);
  } else if (!coming_.front().search.covers(quest.search)) {
    batch_ = 0;  // what was foreseen may all be wrong, so less is staked on it next time
    run_batch(quest, row, coming_.front().search.selection.count, 1, {});
  }
  take_first();
}

void JoinFeed::collect(uint32 count) {
  if (quest_->search.shape() != kNullShape && count > count_ && candidates_.size() == count_) {
    // Sequences cost so much to score that they are all kept this time.
    run_batch(*quest_, 0, quest_->scheme ? segment_rows() + 1 : count, 1, {});
    take_first();
  }
  for (const Candidate& candidate : candidates_) offer(candidate);
  offer_unscored(count);
}

ItemPointerData JoinFeed::tid_of(const Candidate& candidate) {
  if (candidate.segment < segments_.first_packed()) return tid_in_index(candidate);
  return tids_[candidate.segment - segments_.first_packed()][candidate.slot];
}

}  // namespace akin::pg
