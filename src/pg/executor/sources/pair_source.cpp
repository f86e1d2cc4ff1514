#include "src/pg/executor/sources/pair_source.h"

#include "src/pg/offload/step_size.h"

namespace akin::pg {
namespace {

// Batches start small, for a reader that wants few rows.
constexpr size_t kFirstBatchRows = 64;
constexpr size_t kMaxBatchRows = 16384;
constexpr size_t kMaxBatchBytes = size_t{4} << 20;
/// A larger pair is better spread over the whole device, as the SQL function does.
constexpr uint64 kMaxPairCells = uint64{1} << 26;
/// The bound of a row that is left to the SQL function.
constexpr float kUnscored = -INFINITY;

StepSize step(kFirstPairStepCells);

}  // namespace

void PairSource::start(ScanRequest& request) {
  close();
  request_ = &request;
  batch_rows_ = kFirstBatchRows;
  read_all_ = false;
  read_batch();
}

std::optional<float> PairSource::watermark() const {
  return read_all_ && position_ == rows_.size() ? std::nullopt : std::optional(-INFINITY);
}

CandidateRow PairSource::next() {
  if (position_ < rows_.size()) return rows_[position_++];
  read_batch();
  return {};
}

/// Adds a pair for each strand of the current row, unless it is NULL or too large.
bool PairSource::add_pair(const Scheme& scheme) {
  std::vector<uint8_t>& residues = pairs_.residues;
  const auto append = [&residues](const Row& row, bool reverse) {
    residues.resize(residues.size() + row.data.size());
    encode_strand(row.letters(), reverse, residues.data() + residues.size() - row.data.size());
    return static_cast<uint32>(residues.size() - row.data.size());
  };
  const Row target = pass_.read(target_, decoder_);
  const uint32 target_at = append(target, false);
  const Row query = pass_.read(query_, decoder_);
  const uint64 cells = uint64{query.data.size()} * target.data.size();
  if (query.shape != kSequenceShape || target.shape != kSequenceShape || cells > kMaxPairCells) {
    residues.resize(target_at);
    return false;
  }
  for (const bool reverse : scheme.strands()) {
    pairs_.pairs.push_back({append(query, reverse), static_cast<uint32>(query.data.size()),
                            target_at, static_cast<uint32>(target.data.size())});
    cells_ += cells;
  }
  return true;
}

void PairSource::read_batch() {
  rows_.clear();
  position_ = 0;
  pairs_.residues.clear();
  pairs_.pairs.clear();
  cells_ = 0;
  while (rows_.size() < batch_rows_ && pairs_.residues.size() < kMaxBatchBytes &&
         cells_ < step.cells()) {
    read_all_ = !pass_.next();
    if (read_all_) break;
    rows_.push_back(
        {pass_.tid(), request_->scheme && add_pair(*request_->scheme) ? INFINITY : kUnscored});
  }
  pass_.pause();
  batch_rows_ = std::min(4 * batch_rows_, kMaxBatchRows);
  if (!pairs_.pairs.empty()) score_batch();
  if (read_all_) pairs_ = protocol::PairsRequest();  // other partitions' sources may follow
}

void PairSource::score_batch() {
  pairs_.scoring = request_->scheme->scoring();
  const auto is_sound = [this] { return reply_.scores.size() == pairs_.pairs.size(); };
  const bool small = EngineLink::is_optional() && cells_ <= kSmallCells;
  const kernels::Stopwatch whole_step;
  if (small || !link_.ask(pairs_, {}, 0, reply_, is_sound)) {
    const kernels::Stopwatch scoring;
    reply_.scores = link_.here().score_pairs(pairs_.scoring, pairs_.residues, pairs_.pairs);
    statistics().timing.kernel_ms += scoring.ms();
  }
  step.record(cells_, whole_step.ms());
  const size_t strands = request_->scheme->strands().size();
  auto scores = reply_.scores.begin();
  for (CandidateRow& row : rows_) {
    if (row.bound == kUnscored) continue;
    row.bound = static_cast<float>(-*std::max_element(scores, scores + strands));
    scores += strands;
    ++statistics().scored;
  }
}

}  // namespace akin::pg
