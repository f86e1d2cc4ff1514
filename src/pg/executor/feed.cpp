#include "src/pg/executor/feed.h"

namespace akin::pg {
namespace {

// Another round costs a whole scan, and a larger one costs little, so rounds are generous.
constexpr double kSpareRows = 96;
constexpr double kHeadroom = 3;
constexpr uint32 kGrowth = 8;
constexpr uint32 kLargestFirstRound = 1 << 16;
constexpr uint32 kLargestRound = UINT32_MAX / 2;

uint64 identity(const Candidate& candidate) {
  return uint64{candidate.segment} << 32 | candidate.slot;
}

}  // namespace

void Feed::start(const Quest& quest) {
  quest_ = quest;
  given_.clear();
  round_.clear();
  // A threshold bounds a round by itself, and without an order all its rows are likely to be read.
  const double first = quest.ordered ? kSpareRows + kHeadroom * quest.expected_fetches : INFINITY;
  count_ = static_cast<uint32>(std::min<double>(first, kLargestFirstRound));
  survey();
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
