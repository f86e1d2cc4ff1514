#include "src/pg/executor/sources/ranked_source.h"

namespace akin::pg {
namespace {

constexpr uint32 kGrowth = 8;
constexpr double kDeeper = 1.25;
constexpr uint32 kLargestFirstRound = 1 << 16;
constexpr uint32 kLargestRound = UINT32_MAX / 2;
/// Kept rows go to the spool, and come back, about a page at a time.
constexpr size_t kChunkRows = BLCKSZ / sizeof(Candidate);
constexpr size_t kChunkBytes = kChunkRows * sizeof(Candidate);

uint64 identity(const Candidate& row) {
  return label_of(row);
}

}  // namespace

/// Another round costs a whole scan, so the first is generous, unless the table is so small that
/// sorting spare rows would cost more than scanning again.
uint32 RankedSource::first_round(uint64 rows) {
  // A threshold bounds a round by itself, and without an order all its rows are likely to be read.
  if (!request_->ordered) return kLargestFirstRound;
  const double generous = 3 * request_->expected_fetches + 96;
  const double frugal = 1.25 * request_->expected_fetches + 4 + static_cast<double>(rows) / 32;
  return static_cast<uint32>(std::min({generous, frugal, double{kLargestFirstRound}}));
}

void RankedSource::start(ScanRequest& request) {
  close();
  request_ = &request;
  given_.clear();
  position_ = 0;
  const uint64 rows = survey();
  kept_.finish();
  count_ = first_round(rows);
  next_round();
}

void RankedSource::close() {
  kept_.clear();
  last_kept_.clear();
  packer_.reset();
}

void RankedSource::offer(const Candidate& candidate) {
  if (best_) return best_->offer(candidate);
  if (last_kept_.empty()) last_kept_.reserve(kChunkRows);
  last_kept_.push_back(in_batch_ ? labelled(candidate.bound, batch_.labels[candidate.slot])
                                 : candidate);
  if (last_kept_.size() < kChunkRows) return;
  std::memcpy(kept_.extend(kChunkBytes), last_kept_.data(), kChunkBytes);
  last_kept_.clear();
}

float RankedSource::limit() const {
  return best_ && best_->cutoff() ? best_->cutoff()->bound : INFINITY;
}

void RankedSource::end_round_at(float bound) {
  beyond_round_ = std::min(beyond_round_.value_or(INFINITY), bound);
}

void RankedSource::add_row(uint64 label, const Row& row) {
  const bool scored = request_->scores(row.shape);
  if (scored && packer_) {
    if (const PackedSegment* batch = packer_->add(label, row)) score(batch);
    return;
  }
  ++statistics().scored;
  const float bound =
      scored ? request_->query->bound_of(row.floats()) : request_->fixed_bound(row.shape);
  if (request_->wants(bound)) offer(labelled(bound, label));
}

void RankedSource::finish_rows() {
  while (const PackedSegment* batch = packer_ ? packer_->flush() : nullptr) score(batch);
  score(nullptr);
  batch_ = {};
  packer_.reset();
}

/// Finishes the batch before, and starts the next.
void RankedSource::score(const PackedSegment* next) {
  in_batch_ = !batch_.labels.empty();
  if (in_batch_) dispatcher_.finish(*this);
  in_batch_ = false;
  batch_.labels.clear();
  if (next != nullptr) dispatcher_.start(batch_ = *next, request_->search);
}

void RankedSource::offer_kept() {
  for (const Candidate& row : last_kept_) best_->offer(row);
  for (size_t offset = 0; offset < kept_.size(); offset += kChunkBytes) {
    CHECK_FOR_INTERRUPTS();
    const Bytes chunk = kept_.read(offset, kChunkBytes, chunk_);
    for (const Candidate& row :
         std::span(reinterpret_cast<const Candidate*>(chunk.data()), kChunkRows))
      best_->offer(row);
  }
}

void RankedSource::next_round() {
  for (const Candidate& candidate : std::span(round_).first(position_))
    given_.push_back(identity(candidate));
  std::ranges::sort(given_);

  beyond_round_.reset();
  best_.emplace(count_);
  offer_kept();
  collect(count_);
  round_ = best_->take();
  best_.reset();
  position_ = 0;
  if (round_.size() == count_) end_round_at(round_.back().bound);
  std::erase_if(round_, [this](const Candidate& candidate) {
    return is_past_round(candidate.bound) ||
           std::ranges::binary_search(given_, identity(candidate));
  });
  // An index may hold a row twice, and a search that meets upkeep may find one again.
  std::ranges::sort(round_, {},
                    [](const Candidate& row) { return std::pair(identity(row), row.bound); });
  round_.erase(std::ranges::unique(round_, {}, identity).begin(), round_.end());
  // In the table's order, a query that stops early gets the rows that a sequential scan would, and
  // the rest fetch each page once.
  if (request_->ordered) std::sort(round_.begin(), round_.end());
}

std::optional<float> RankedSource::watermark() const {
  return position_ < round_.size() ? round_[position_].bound : beyond_round_;
}

CandidateRow RankedSource::next() {
  if (position_ < round_.size()) {
    const Candidate& candidate = round_[position_++];
    return {tid_of_label(label_of(candidate)), candidate.bound};
  }
  if (count_ == kLargestRound) {
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("a search cannot read more than %u rows", kLargestRound));
  }
  count_ = std::min<uint64>(uint64{count_} * kGrowth, kLargestRound);
  request_->depth = std::max<double>(request_->depth, count_);
  next_round();
  return {};
}

bool RankedSource::deepen(double depth) {
  if (depth <= depth_) return false;
  request_->depth = kDeeper * depth;
  next_round();
  return true;
}

}  // namespace akin::pg
