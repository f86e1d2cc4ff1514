#include "src/core/ivf/merge_policy.h"

#include <map>

#include "src/core/ivf/ivf_builder.h"
#include "src/core/segment/size_tiers.h"

namespace akin {
namespace {

constexpr uint32_t kShardBits = 3;
constexpr size_t kFanIn = 1 << kShardBits;
/// A dead row counts for less than a new one, since VACUUM purges regions too.
constexpr double kDeadWeight = 0.7;
/// A smaller region counts as so large, or a handful of new rows would have it trained again.
constexpr double kLeastBaseRows = 128;

/// A shard should have about this much: less would leave a search many pieces of a row or two.
constexpr uint32_t kShardRows = 4096;
constexpr uint32_t kShardBytes = 2 << 20;
/// A tail that has grown this long is as good as a first merge.
constexpr uint32_t kFirstLevelRows = kShardRows / 2;
/// The bits of an id run out after so many levels.
constexpr uint32_t kLastLevel = 64 / kShardBits;
/// A step needs room for a second copy of its rows, and an index's file never shrinks. So deltas
/// merge early, if there are at least so many, before they pass this share of the index.
constexpr size_t kLeastFanIn = 4;
constexpr uint64_t kScratchShare = 6;

/// Retraining leaves its rows' old copies in the deltas. Once those and the dead are this share of
/// the live rows, dropping them comes first, from deltas in which they have the second share.
constexpr uint64_t kWasteShare = 10;
constexpr double kLeastReclaimedShare = 0.25;

/// A region with less than this share of the rows that one may have joins others like it.
constexpr uint32_t kTinyRegionShare = 16;
/// Regions whose shares of dead rows differ by less than this are purged in the order of their ids,
/// which frees the deltas' shards one after another.
constexpr double kDeadShareStep = 1.0 / 32;

uint32_t shard_rows(uint32_t dims) {
  return std::clamp<uint32_t>(kShardBytes / Record::bytes(dims), kernels::kBlockRows, kShardRows);
}

struct RegionCensus {
  double base = 0;
  double dead = 0;   ///< of the base
  double added = 0;  ///< and alive, in deltas

  double live() const { return base - dead + added; }
  double changed_share() const {
    return (added + kDeadWeight * dead) / std::max(base, kLeastBaseRows);
  }
};

class Policy {
 public:
  explicit Policy(const InvertedFile& file) : file_(file), live_(file.live_rows()) {
    for (const RegionEntry& region : file.regions()) {
      const SetMember& base = file[file.base_of(region).rows.segment];
      RegionCensus& census = regions_.emplace_back(
          RegionCensus{static_cast<double>(base.rows()), static_cast<double>(base.dead)});
      for (const RegionRun& run : file.runs_of(region).subspan(1)) {
        const SetMember& delta = file[run.rows.segment];
        census.added += run.rows.rows() * (1 - static_cast<double>(delta.dead) / delta.rows());
      }
    }
    for (uint32_t position = 0; position < file.members().size(); ++position) {
      const SegmentHead& head = file[position].head;
      if (!is_base(head) && head.section(kRunsSection).bytes != 0) deltas_.push_back(position);
    }
  }

  /// Drops all that has no live row, which costs nothing.
  std::optional<Rewrite> drop_empty() const {
    Rewrite step;
    std::ranges::copy_if(deltas_, std::back_inserter(step.segments),
                         [this](uint32_t delta) { return file_.live_rows(delta) == 0; });
    if (file_.axes() && regions_.empty()) step.segments.push_back(*file_.axes());
    return step.segments.empty() ? std::nullopt : std::optional(step);
  }

  /// Puts loose rows in cells: the first, once there are enough rows, or else those that exist.
  std::optional<Rewrite> place_loose_rows() const {
    Rewrite step;
    uint64_t covered = 0;
    for (const RowRange& rows : file_.loose()) {
      const SetMember& member = file_[rows.segment];
      const uint32_t own = summary_of(member.head).covered;
      if (own == 0) continue;
      step.segments.push_back(rows.segment);
      step.rows += file_.live_rows(rows.segment);
      covered += own - std::min(own, member.dead);
      if (!regions_.empty() || step.rows >= 2 * kMaxSegmentRows) break;
    }
    const bool due =
        regions_.empty() ? deserves_cells(covered, file_.dims()) : !step.segments.empty();
    return due ? std::optional(step) : std::nullopt;
  }

  std::optional<Rewrite> retrain_most_changed() const {
    return retrain_worst(kRetrainedShare, &RegionCensus::changed_share);
  }

  std::optional<Rewrite> retrain_deadest() const {
    return retrain_worst(1.0 / kPurgedShare,
                         [](const RegionCensus& region) { return region.dead / region.base; });
  }

  /// Rewrites a delta of which at least half is dead or superseded.
  std::optional<Rewrite> shrink_delta() const {
    for (const uint32_t delta : deltas_) {
      const uint32_t live = file_.live_rows(delta);
      if (2 * live <= file_[delta].rows() && file_[delta].rows() - live >= kernels::kBlockRows)
        return Rewrite{{delta}, live};
    }
    return std::nullopt;
  }

  /// Rewrites the delta that has the most to drop for its size, if all have too much together.
  std::optional<Rewrite> reclaim_space() const {
    const auto waste = [this](uint32_t delta) {
      return file_[delta].rows() - file_.live_rows(delta);
    };
    uint64_t total = 0;
    std::optional<std::pair<double, uint32_t>> worst;
    for (const uint32_t delta : deltas_) {
      total += waste(delta);
      const double share = static_cast<double>(waste(delta)) / file_[delta].rows();
      if (share >= kLeastReclaimedShare && waste(delta) >= kernels::kBlockRows)
        worst = std::max(worst, std::optional(std::pair(share, delta)));
    }
    if (!worst || total < live_ / kWasteShare) return std::nullopt;
    return Rewrite{{worst->second}, file_.live_rows(worst->second)};
  }

  std::optional<Rewrite> merge_deltas() const {
    std::map<std::tuple<uint32_t, uint64_t, SegmentId>, Rewrite> groups;
    const uint64_t most_rows =
        std::min<uint64_t>(kFanIn * shard_rows(file_.dims()), live_ / kScratchShare);
    for (const uint32_t delta : deltas_) {
      const SegmentHead& head = file_[delta].head;
      const uint32_t level = summary_of(head).level;
      if (level == kLastLevel) continue;
      Rewrite& group = groups[{level, shard_of(head.array<Run>(kRunsSection).front().region, level),
                               summary_of(head).centre_id}];
      group.segments.push_back(delta);
      group.rows += file_.live_rows(delta);
      if (group.segments.size() >= (group.rows >= most_rows ? kLeastFanIn : kFanIn)) return group;
    }
    return std::nullopt;
  }

  /// Rewrites a segment whose coarse forms are not under the file's axes.
  std::optional<Rewrite> renew_forms() const {
    if (!file_.axes()) return std::nullopt;
    for (uint32_t i = 0; i < regions_.size(); ++i) {
      if (file_.has_forms(file_.base_of(file_.regions()[i]).rows.segment)) continue;
      Rewrite step;
      add_region(i, step);
      return step;
    }
    for (const uint32_t delta : deltas_) {
      if (!file_.has_forms(delta)) return Rewrite{{delta}, file_.live_rows(delta)};
    }
    return std::nullopt;
  }

  std::optional<Rewrite> merge_loose() const {
    std::map<SegmentId, std::vector<uint32_t>> by_centre;
    for (const RowRange& rows : file_.loose())
      by_centre[summary_of(file_[rows.segment].head).centre_id].push_back(rows.segment);
    for (const auto& [centre, positions] : by_centre) {
      if (std::optional<Rewrite> step = merge_by_size(file_, positions, 1)) return step;
    }
    return std::nullopt;
  }

  std::optional<Rewrite> purge_loose() const {
    std::vector<uint32_t> positions;
    for (const RowRange& rows : file_.loose()) positions.push_back(rows.segment);
    return purge_deadest(file_, positions);
  }

 private:
  template <class Share>
  std::optional<Rewrite> retrain_worst(double least, Share share) const {
    std::optional<uint32_t> worst;
    const auto urgency = [&](uint32_t i) {
      return std::pair(std::floor(std::invoke(share, regions_[i]) / kDeadShareStep),
                       ~file_.regions()[i].id);
    };
    for (uint32_t i = 0; i < regions_.size(); ++i) {
      if (std::invoke(share, regions_[i]) >= least && (!worst || urgency(i) > urgency(*worst)))
        worst = i;
    }
    if (!worst) return std::nullopt;
    Rewrite step;
    add_region(*worst, step);
    if (step.rows > 0) add_tiny_neighbours(*worst, step);
    return step;
  }

  void add_region(uint32_t i, Rewrite& step) const {
    step.segments.push_back(file_.base_of(file_.regions()[i]).rows.segment);
    step.rows += static_cast<uint64_t>(std::ceil(regions_[i].live()));
  }

  void add_tiny_neighbours(uint32_t region, Rewrite& step) const {
    const uint32_t tiny = cell_sizes_for(live_, file_.dims()).region_rows / kTinyRegionShare;
    if (step.rows >= tiny) return;
    std::vector<std::pair<float, uint32_t>> others;
    for (uint32_t i = 0; i < regions_.size(); ++i) {
      if (i != region && regions_[i].live() < tiny &&
          file_.regions()[i].centre == file_.regions()[region].centre)
        others.emplace_back(squared_gap_between(region, i), i);
    }
    std::ranges::sort(others);
    for (size_t i = 0; i < others.size() && step.rows < tiny; ++i)
      add_region(others[i].second, step);
  }

  /// Of the centroids of two regions that share a centre.
  float squared_gap_between(uint32_t a, uint32_t b) const {
    const Record first{file_.centroids()[a], file_.dims()};
    const Record second{file_.centroids()[b], file_.dims()};
    float sum = 0;
    for (uint32_t dim = 0; dim < file_.dims(); ++dim) {
      const float gap = first.terms().scale * static_cast<float>(first.codes()[dim]) -
                        second.terms().scale * static_cast<float>(second.codes()[dim]);
      sum += gap * gap;
    }
    return sum;
  }

  const InvertedFile& file_;
  uint64_t live_;
  std::vector<RegionCensus> regions_;
  std::vector<uint32_t> deltas_;
};

using Rule = std::optional<Rewrite> (Policy::*)() const;

std::optional<Rewrite> first_due(const InvertedFile& file, std::initializer_list<Rule> rules) {
  const Policy policy(file);
  for (const Rule rule : rules) {
    if (std::optional<Rewrite> step = (policy.*rule)()) return step;
  }
  return std::nullopt;
}

}  // namespace

uint32_t most_delta_rows(uint32_t dims) {
  return shard_rows(dims) * (kMaxSegmentRows / kShardRows);
}

uint32_t level_of_new_rows(uint32_t rows) {
  return rows >= kFirstLevelRows ? 1 : 0;
}

uint32_t level_after(const InvertedFile& file, const Rewrite& step) {
  const uint32_t level = summary_of(file[step.segments.front()].head).level;
  // Rows that would make little more than one shard are not divided.
  const bool is_small = level > 0 && 2 * step.rows <= 3 * uint64_t{shard_rows(file.dims())};
  return step.segments.size() == 1 || is_small ? level : level + 1;
}

uint64_t shard_of(RegionId region, uint32_t level) {
  return level < 2 ? 0 : region >> (64 - kShardBits * (level - 1));
}

std::optional<Rewrite> next_ivf_merge(const InvertedFile& file) {
  // Retraining comes before merging, since it may leave the deltas nothing to merge.
  return first_due(file, {&Policy::drop_empty, &Policy::place_loose_rows, &Policy::reclaim_space,
                          &Policy::retrain_most_changed, &Policy::merge_deltas,
                          &Policy::shrink_delta, &Policy::renew_forms, &Policy::merge_loose});
}

std::optional<Rewrite> next_ivf_purge(const InvertedFile& file) {
  return first_due(file, {&Policy::drop_empty, &Policy::purge_loose, &Policy::retrain_deadest,
                          &Policy::shrink_delta});
}

}  // namespace akin
