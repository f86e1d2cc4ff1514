// Local scores of one query against batches, on a GPU. The host's work is for each batch; only
// targets that lie alone, are very long or overflow 16 bits are handled one by one.

#include <cstring>

#include "kernels/gpu/device.h"
#include "kernels/gpu/local_search.h"

namespace akin::kernels::gpu {
namespace {

/// The most columns that a best local alignment can span: one for each row, and the deletions that
/// its matches can pay for.
size_t widest_alignment(const Scoring& scoring, Residues query) {
  if (scoring.gap_extend == 0) return UINT32_MAX;
  size_t best_matches[kLetters];
  for (uint32_t letter = 0; letter < kLetters; ++letter)
    best_matches[letter] = std::max<int>(0, std::ranges::max(scoring.matrix[letter]));
  size_t best_score = 0;
  for (const uint8_t letter : query) best_score += best_matches[letter];
  return query.size() + best_score / scoring.gap_extend;
}

}  // namespace

/// The targets of a search, in the kernels' batches, and the launches that score them.
class LocalSearch {
 public:
  struct Limits {
    uint32_t wave_lanes;
    size_t waves;  ///< that run at once
    size_t piece_bytes;
    uint32_t long_lane_rows;
  };

  /// There are about so many `residues` to be added. It raises the `scores`.
  LocalSearch(const Scoring& scoring, Residues query, bool packed, const Limits& limits,
              size_t residues, std::span<int32_t> scores)
      : scoring_(scoring),
        query_(query),
        packed_(packed),
        limits_(limits),
        teams_(limits.wave_lanes / kTeamLanes),
        wave_targets_(teams_ * (packed ? 2 : 1)),
        rows_(groups_for(query.size(), kTeamLanes * kWordRows) * kTeamLanes * kWordRows),
        overlap_(widest_alignment(scoring, query)),
        scores_(scores) {
    size_t columns = residues / wave_targets_;
    if (strips(kMaxLaneRows) > 1)
      columns = std::min(columns, limits.piece_bytes / (teams_ * sizeof(Edge)));
    long_columns_ = columns / limits.waves;
    window_ = std::max({long_columns_, 2 * overlap_, kShortestWindow});
  }

  void add(const Batch& batch, size_t first_score) {
    if (batch.stride == kBatchLanes && batch.lengths.front() <= window_) {
      Entry& entry = entries_.emplace_back(Entry{
          {batch.residues, 0, 0, {}}, first_score, static_cast<uint32_t>(batch.lengths.size())});
      for (size_t i = 0; i < batch.lengths.size(); i += kLengthRun)
        entry.batch.columns[i / kLengthRun] = batch.lengths[i];
      return;
    }
    for (size_t i = 0; i < batch.lengths.size(); ++i)
      add({batch.residues + i, batch.lengths[i], batch.stride}, first_score + i);
  }

  /// A long target is cut into windows, which overlap so that one of them has its best alignment.
  void add(Target target, size_t score) {
    while (target.length > window_) {
      listed_.push_back({{target.residues, static_cast<uint32_t>(window_), target.stride}, score});
      target.residues += (window_ - overlap_) * target.stride;
      target.length -= window_ - overlap_;
    }
    listed_.push_back({target, score});
  }

  /// After the last add(). Returns the number of pieces.
  size_t plan() {
    batch_listed_targets();
    // The longest go first, so that the waves finish together.
    std::vector<uint64_t> order(entries_.size());
    for (size_t i = 0; i < order.size(); ++i)
      order[i] = uint64_t{UINT16_MAX - entries_[i].columns()} << 32 | i;
    std::ranges::sort(order);
    std::vector<Entry> sorted;
    sorted.reserve(order.size());
    size_t bytes = 0;
    for (const uint64_t key : order) {
      const Entry& entry = entries_[static_cast<uint32_t>(key)];
      const size_t more = edges_of(entry) * sizeof(Edge) + kBatchLanes * sizeof(int32_t) +
                          tasks_of(lane_rows_of(entry)) * sizeof(uint32_t);
      if (sorted.empty() || bytes + more > limits_.piece_bytes) {
        piece_starts_.push_back(sorted.size());
        bytes = 0;
      }
      bytes += more;
      sorted.push_back(entry);
    }
    entries_ = std::move(sorted);
    piece_starts_.push_back(entries_.size());
    return piece_starts_.size() - 1;
  }

  /// Returns what to do once the scores have arrived.
  std::function<void()> start(Transfer& transfer, size_t piece) {
    const std::span entries(entries_.begin() + static_cast<ptrdiff_t>(piece_starts_[piece]),
                            piece_starts_[piece + 1] - piece_starts_[piece]);
    const auto count = static_cast<uint32_t>(entries.size());
    const auto long_count = static_cast<uint32_t>(
        std::ranges::count_if(entries, [this](const Entry& entry) { return is_long(entry); }));
    const uint32_t long_tasks = long_count * tasks_of(limits_.long_lane_rows);
    const uint32_t tasks = long_tasks + (count - long_count) * tasks_of(kMaxLaneRows);
    size_t edge_count = 0;
    size_t listed_count = 0;
    for (Entry& entry : entries) {
      entry.batch.first_edge = edge_count;
      entry.batch.first_listed = listed_count;
      edge_count += edges_of(entry);
      listed_count += entry.is_listed() ? kBatchLanes : 0;
    }

    const auto profile = transfer.input<uint32_t>(size_t{kLetters} * rows_ / kWordRows,
                                                  [this](uint32_t* to) { fill_profile(to); });
    const auto batches = transfer.input<SearchBatch>(
        count, [&](SearchBatch* to) { std::ranges::transform(entries, to, &Entry::batch); });
    const auto listed =
        transfer.input<Target>(listed_count, [&](Target* to) { fill_listed(entries, to); });
    const auto counters = zeros<uint32_t>(transfer, size_t{1} + tasks);
    const auto scores = zeros<int32_t>(transfer, size_t{count} * kBatchLanes);
    const auto edges = transfer.scratch<Edge>(edge_count);
    transfer.upload();
    transfer.launch(
        packed_ ? Kernel::kLocalSearchPacked : Kernel::kLocalSearchWide,
        {groups_for(std::min<size_t>(tasks, limits_.waves), kSearchThreads / limits_.wave_lanes)},
        LocalSearchArguments{transfer.on_device(profile),
                             transfer.on_device(batches),
                             transfer.on_device(listed),
                             transfer.on_device(edges),
                             transfer.on_device(counters),
                             transfer.on_device(counters) + 1,
                             transfer.on_device(scores),
                             {{0, long_count, limits_.long_lane_rows, 0},
                              {long_count, count - long_count, kMaxLaneRows, long_tasks}},
                             tasks,
                             rows_,
                             scoring_.first_gap(),
                             scoring_.gap_extend});
    transfer.download(scores);
    return [this, entries, found = transfer.on_host(scores)] { collect(entries, found.data()); };
  }

 private:
  /// Shorter windows would save less time than listing them takes.
  static constexpr size_t kShortestWindow = 1024;

  struct Listed {
    Target target;
    size_t score;  ///< its place among the scores
  };

  struct Entry {
    SearchBatch batch;
    size_t first;  ///< among the scores, or if its targets are listed, among those
    uint32_t count;

    bool is_listed() const { return batch.interleaved == nullptr; }
    uint32_t columns() const { return batch.columns[0]; }
  };

  template <class T>
  static Slot<T> zeros(Transfer& transfer, size_t count) {
    return transfer.input<T>(count, [count](T* to) { std::fill_n(to, count, 0); });
  }

  uint32_t strips(uint32_t lane_rows) const { return groups_for(rows_, lane_rows * kTeamLanes); }
  /// For each batch.
  uint32_t tasks_of(uint32_t lane_rows) const {
    return strips(lane_rows) * (kBatchLanes / wave_targets_);
  }
  bool is_long(const Entry& entry) const { return entry.columns() > long_columns_; }
  uint32_t lane_rows_of(const Entry& entry) const {
    return is_long(entry) ? limits_.long_lane_rows : kMaxLaneRows;
  }

  size_t edges_of(const Entry& entry) const {
    if (strips(lane_rows_of(entry)) == 1) return 0;
    const size_t waves =
        groups_for(groups_for(entry.count, kLengthRun) * kLengthRun, wave_targets_);
    return waves * entry.columns() * teams_;
  }

  void batch_listed_targets() {
    std::ranges::sort(listed_, std::greater(), [](const Listed& one) { return one.target.length; });
    for (size_t i = 0; i < listed_.size(); ++i) {
      if (i % kBatchLanes == 0) entries_.push_back({{}, i, 0});
      if (i % kLengthRun == 0)
        entries_.back().batch.columns[i % kBatchLanes / kLengthRun] = listed_[i].target.length;
      ++entries_.back().count;
    }
  }

  void fill_profile(uint32_t* words) const {
    auto* bytes = reinterpret_cast<int8_t*>(words);
    for (uint32_t letter = 0; letter < kLetters; ++letter) {
      for (const uint8_t row : query_) *bytes++ = scoring_.matrix[row][letter];
      bytes = std::fill_n(bytes, rows_ - query_.size(), INT8_MIN);
    }
  }

  void fill_listed(std::span<const Entry> entries, Target* to) const {
    for (const Entry& entry : entries) {
      for (size_t i = 0; entry.is_listed() && i < kBatchLanes; ++i)
        *to++ = i < entry.count ? listed_[entry.first + i].target : Target{};
    }
  }

  void collect(std::span<const Entry> entries, const int32_t* found) {
    for (const Entry& entry : entries) {
      if (!entry.is_listed()) std::copy_n(found, entry.count, &scores_[entry.first]);
      for (size_t i = 0; entry.is_listed() && i < entry.count; ++i) {
        int32_t& score = scores_[listed_[entry.first + i].score];
        score = std::max(score, found[i]);
      }
      found += kBatchLanes;
    }
  }

  const Scoring& scoring_;
  Residues query_;
  bool packed_;
  Limits limits_;
  uint32_t teams_;  // in a wave
  uint32_t wave_targets_;
  uint32_t rows_;
  size_t overlap_;
  /// A wave's fair share of one strip. Longer targets would finish last, so they start first, and
  /// in lower strips, of which more run at once.
  size_t long_columns_;
  size_t window_;
  std::span<int32_t> scores_;
  std::vector<Listed> listed_;
  std::vector<Entry> entries_;
  std::vector<size_t> piece_starts_;
};

std::vector<int32_t> GpuDevice::search_locally(const Scoring& scoring, Residues query,
                                               std::span<const Batch> batches) {
  size_t count = 0;
  size_t residues = 0;
  for (const Batch& batch : batches) {
    count += batch.lengths.size();
    residues += batch.lengths.size() * batch.lengths.front();
  }
  std::vector<int32_t> scores(count);
  if (query.empty()) return scores;
  const LocalSearch::Limits limits{
      properties_.wave_lanes,
      size_t{properties_.multiprocessors} * kSearchGroups * kSearchThreads / properties_.wave_lanes,
      scratch_bytes(),
      std::clamp(tuning_.long_lane_rows / kWordRows * kWordRows, kWordRows, kMaxLaneRows)};
  const auto run = [this](LocalSearch& search) {
    in_pieces(search.plan(), 1, [&search](Transfer& transfer, size_t piece, size_t /*last*/) {
      return search.start(transfer, piece);
    });
  };

  const bool packed = properties_.has(kPackedKernels);
  LocalSearch search(scoring, query, packed, limits, residues, scores);
  size_t first = 0;
  for (const Batch& batch : batches) {
    search.add(batch, first);
    first += batch.lengths.size();
  }
  run(search);
  if (!packed || query.size() * scoring.best_match <= kMaxPackedScore) return scores;

  LocalSearch again(scoring, query, false, limits, 0, scores);
  first = 0;
  for (const Batch& batch : batches) {
    for (size_t i = 0; i < batch.lengths.size(); ++i, ++first) {
      if (scores[first] <= kMaxPackedScore) continue;
      scores[first] = 0;
      again.add({batch.residues + i, batch.lengths[i], batch.stride}, first);
    }
  }
  run(again);
  return scores;
}

}  // namespace akin::kernels::gpu
