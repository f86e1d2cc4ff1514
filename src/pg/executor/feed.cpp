#include "src/pg/executor/feed.h"

namespace akin::pg {
namespace {

constexpr uint32 kGrowth = 8;
constexpr uint32 kLargestFirstRound = 1 << 16;
constexpr uint32 kLargestRound = UINT32_MAX / 2;

/// Another round costs a whole scan, so the first is generous, unless the table is so small that
/// sorting spare rows would cost more than scanning again.
uint32 first_round(double expected_fetches, uint64 rows) {
  const double generous = 3 * expected_fetches + 96;
  const double frugal = 1.25 * expected_fetches + 4 + static_cast<double>(rows) / 32;
  return static_cast<uint32>(std::min({generous, frugal, double{kLargestFirstRound}}));
}

uint64 identity(const Candidate& candidate) {
  return uint64{candidate.segment} << 32 | candidate.slot;
}

}  // namespace

void Feed::start(const Quest& quest) {
  quest_ = quest;
  given_.clear();
  round_.clear();
  const uint64 rows = survey();
  // A threshold bounds a round by itself, and without an order all its rows are likely to be read.
  count_ = quest.ordered ? first_round(quest.expected_fetches, rows) : kLargestFirstRound;
  next_round();
}

void Feed::next_round() {
  for (const Candidate& candidate : round_) given_.push_back(identity(candidate));
  std::ranges::sort(given_);

  collect(count_, best_.emplace(count_));
  round_ = best_->take();
  position_ = 0;
  beyond_round_ = round_.size() == count_ ? std::optional(round_.back().bound) : std::nullopt;
  std::erase_if(round_, [this](const Candidate& candidate) {
    return std::ranges::binary_search(given_, identity(candidate));
  });
  if (!quest_.ordered) std::ranges::sort(round_, {}, identity);  // about the table's order
}

std::optional<float> Feed::watermark() const {
  return position_ < round_.size() ? round_[position_].bound : beyond_round_;
}

ItemPointerData Feed::next() {
  if (position_ < round_.size()) return tid_of(round_[position_++]);
  if (count_ == kLargestRound) {
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("a search cannot read more than %u rows", kLargestRound));
  }
  count_ = std::min<uint64>(uint64{count_} * kGrowth, kLargestRound);
  next_round();
  return {};
}

}  // namespace akin::pg
