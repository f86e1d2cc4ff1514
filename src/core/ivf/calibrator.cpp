#include "src/core/ivf/calibrator.h"

#include <algorithm>
#include <utility>

#include "kernels/selector.h"
#include "src/core/dense/block_scan.h"
#include "src/core/ivf/cell_ranker.h"
#include "src/core/ivf/gathered_rows.h"

namespace akin {
namespace {

using kernels::kBlockRows;

constexpr size_t kQueries = 640;
/// The true neighbours are sought in about so many bytes at a time, which stay in the cache.
constexpr size_t kSliceBytes = size_t{4} << 20;
/// Deep searches are slow, and steady enough that one row in so many will do for them.
constexpr size_t kDeepShare = 10;
constexpr uint32_t kShallowDepth = 32;
constexpr uint32_t kDeepest = 1000;
/// The measured share of misses must lie this many standard errors under a part of the allowed one.
/// The rest is for the chance in a user's own sample of queries.
constexpr double kMargin = 2.5;
constexpr double kPartOfAllowed = 0.8;
constexpr float kBudgetPrecision = 1.02F;
/// An exact search prunes if it then reads less than this share of the codes.
constexpr double kPrunedShare = 0.5;
/// About the share of the blocks that coarse forms leave.
constexpr double kSurvivingShare = 0.08;

/// For each neighbour of a query, nearest first, the least budget that reaches it.
using Needs = std::vector<float>;

bool reaches(std::span<const Needs> all, size_t depth, float budget, double allowed) {
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (const Needs& needs : all) {
    if (needs.size() < depth) continue;
    const auto missed = std::count_if(needs.begin(), needs.begin() + static_cast<ptrdiff_t>(depth),
                                      [budget](float need) { return need > budget; });
    const double share = static_cast<double>(missed) / static_cast<double>(depth);
    ++count;
    sum += share;
    squares += share * share;
  }
  // One more miss is supposed, so that seeing none proves no more than it should.
  const double one = 1 / static_cast<double>(depth);
  const double spread = std::sqrt(std::max(0.0, squares - sum * sum / count) + one * one);
  return count > 0 && (sum + one + kMargin * spread) / count <= kPartOfAllowed * allowed;
}

/// A row of the index that serves as a query.
struct HeldOut {
  uint32_t segment;
  uint32_t slot;
  std::vector<float> vector;
};

/// The first live, held-out row at or after each of some evenly spaced places.
std::vector<HeldOut> choose_queries(const Upkeep& upkeep, const InvertedFile& file) {
  uint64_t rows = 0;
  for (const RowRange& range : file.in_cells()) rows += range.rows();
  std::vector<HeldOut> chosen;
  uint64_t before = 0;
  uint64_t place = 0;
  for (const RowRange& range : file.in_cells()) {
    upkeep.work.pause();
    const auto next_slot = [&] { return range.first + place * rows / kQueries - before; };
    const SetMember& member = file[range.segment];
    std::vector<uint64_t> labels;
    for (uint32_t slot = range.first; place < kQueries && next_slot() < range.last;
         ++place, ++slot) {
      if (labels.empty()) labels = upkeep.labels_of(range);
      const auto serves = [](uint64_t label) { return label != kDeadLabel && is_held_out(label); };
      slot = std::max<uint32_t>(slot, next_slot());
      while (slot < range.last && !serves(labels[slot - range.first])) ++slot;
      if (slot >= range.last) continue;

      const size_t bytes = kernels::block_bytes(file.dims());
      const std::byte* block = upkeep.reader.read(
          member.number, member.head.section(kCodesSection).offset + slot / kBlockRows * bytes,
          bytes);
      GatheredRows row(copy_centre(member, upkeep.reader));
      row.add(kDeadLabel, {member.head.bytes(), block}, slot % kBlockRows);
      chosen.push_back({range.segment, slot, std::vector<float>(file.dims())});
      row.view().decode(0, chosen.back().vector.data());
      upkeep.reader.release();
    }
    before += range.rows();
  }
  return chosen;
}

class Calibrator {
 public:
  Calibrator(const Upkeep& upkeep, std::span<const HeldOut> rows, Metric metric)
      : upkeep_(upkeep), file_(*upkeep.segments.inverted_file()), rows_(rows), metric_(metric) {
    for (size_t i = 0; i < rows.size(); ++i) {
      queries_.emplace_back(rows[i].vector, QueryOptions{metric});
      // The row finds itself too.
      selections_.push_back({1 + (i % kDeepShare == 0 ? kDeepest : kShallowDepth)});
      nearest_.emplace_back(selections_.back().count - 1);
    }
  }

  void run(Calibration& calibration) {
    find_neighbours();
    CellRanker ranker(file_, upkeep_.reader);
    std::vector<Needs> all;
    for (size_t i = 0; i < queries_.size(); ++i) {
      upkeep_.work.pause();
      const std::vector<Candidate> nearest = nearest_[i].take();
      if (nearest.empty() || !queries_[i].covered()) continue;
      ranker.aim(queries_[i], CellRanker::kWide);
      all.push_back(needs_of(nearest, ranker));
      if (metric_ == Metric::kL2 && i % kDeepShare == 0) measure_pruning(nearest, ranker);
    }
    fill_budgets(all, calibration);
    if (metric_ == Metric::kL2) judge_pruning(calibration);
  }

 private:
  void find_neighbours() {
    BlockScan scan(upkeep_.work.device(), upkeep_.reader, file_, queries_);
    const uint32_t slice_rows = kBlockRows * (kSliceBytes / kernels::block_bytes(file_.dims()) + 1);
    std::vector<RowRange> slice;
    uint32_t rows = 0;
    for (RowRange rest : file_.in_cells()) {
      while (rest.rows() > 0) {
        slice.push_back({rest.segment, rest.first, std::min(rest.last, rest.first + slice_rows)});
        rest.first = slice.back().last;
        rows += slice.back().rows();
        if (rows < slice_rows) continue;
        scan_slice(scan, std::exchange(slice, {}));
        rows = 0;
      }
    }
    scan_slice(scan, slice);
  }

  void scan_slice(BlockScan& scan, const std::vector<RowRange>& slice) {
    upkeep_.work.pause();
    std::vector<Visit> visits;
    for (const Selection& selection : selections_) visits.push_back({selection, slice});
    SearchResults totals;
    const std::vector<std::vector<Candidate>> found = scan.run(visits, totals);
    upkeep_.reader.release();
    for (size_t i = 0; i < found.size(); ++i) {
      for (const Candidate& row : found[i]) {
        if (row.segment != rows_[i].segment || row.slot != rows_[i].slot) nearest_[i].offer(row);
      }
      float& limit = selections_[i].limit;
      if (found[i].size() == selections_[i].count) limit = found[i].back().bound;
      if (nearest_[i].cutoff()) limit = std::min(limit, nearest_[i].cutoff()->bound);
    }
  }

  /// The position of a row's region, and its cell there, as one number.
  size_t cell_of(const Candidate& row) const {
    const SetMember& member = file_[row.segment];
    const std::span runs = member.head.array<Run>(kRunsSection);
    const std::optional<uint32_t> region =
        file_.find_region(std::ranges::upper_bound(runs, row.slot, {}, &Run::end_row)->region);
    const std::span pieces(
        reinterpret_cast<const Piece*>(member.read(upkeep_.reader, kPiecesSection)),
        runs.back().end_piece);
    const auto piece = std::ranges::upper_bound(pieces, row.slot, {}, &Piece::end_row);
    require_sound(region && piece != pieces.end() && piece->cell < kBlockRows);
    return size_t{*region} * kBlockRows + piece->cell;
  }

  /// A search takes cells for as long as its budget is not spent.
  Needs needs_of(std::span<const Candidate> nearest, CellRanker& ranker) {
    reached_at_.assign(file_.regions().size() * kBlockRows, INFINITY);
    Needs needs;
    float spent = 1;
    for (const Candidate& row : nearest) {
      const size_t wanted = cell_of(row);
      while (reached_at_[wanted] == INFINITY) {
        const std::optional<RankedCell> cell = ranker.take_nearest();
        require_sound(cell.has_value());
        reached_at_[size_t{cell->region} * kBlockRows + cell->cell] = spent;
        spent += static_cast<float>(cell->base_rows);
      }
      needs.push_back(reached_at_[wanted]);
    }
    return needs;
  }

  void fill_budgets(std::span<const Needs> all, Calibration& calibration) const {
    for (size_t row = 0; row < std::size(Calibration::kDepths); ++row) {
      upkeep_.work.pause();
      for (size_t column = 0; column < std::size(Calibration::kMisses); ++column) {
        float low = 1;
        float high = calibration.rows;
        while (high > kBudgetPrecision * low) {
          const float middle = std::sqrt(low * high);
          (reaches(all, static_cast<size_t>(Calibration::kDepths[row]), middle,
                   Calibration::kMisses[column])
               ? high
               : low) = middle;
        }
        calibration.budgets[static_cast<size_t>(metric_)][row][column] = high;
      }
    }
  }

  void measure_pruning(std::span<const Candidate> nearest, CellRanker& ranker) {
    std::vector<RowRange> ranges;
    ranker.add_within(nearest[std::min<size_t>(nearest.size(), kShallowDepth) - 1].bound, ranges);
    for (const RowRange& range : ranges) unpruned_rows_ += range.rows();
    for (const RowRange& range : file_.in_cells()) offered_rows_ += range.rows();
  }

  void judge_pruning(Calibration& calibration) const {
    if (offered_rows_ == 0) return;
    double share = unpruned_rows_ / offered_rows_;
    if (file_.axes()) {
      const uint32_t axes = summary_of(file_[*file_.axes()].head).axes;
      share = kSurvivingShare + share * static_cast<double>(kernels::block_bytes(axes + 1)) /
                                    static_cast<double>(kernels::block_bytes(file_.dims()));
    }
    if (share >= kPrunedShare) return;
    calibration.prunes = 1;
    calibration.pruned_share = static_cast<float>(share);
  }

  const Upkeep& upkeep_;
  const InvertedFile& file_;
  std::span<const HeldOut> rows_;
  Metric metric_;
  std::vector<Query> queries_;
  std::vector<Selection> selections_;
  std::vector<kernels::Selector<Candidate>> nearest_;
  std::vector<float> reached_at_;  // for each cell, the least budget that takes it
  double unpruned_rows_ = 0;
  double offered_rows_ = 0;
};

}  // namespace

Calibration calibrate(const Upkeep& upkeep) {
  const InvertedFile& file = *upkeep.segments.inverted_file();
  const std::vector<HeldOut> rows = choose_queries(upkeep, file);
  if (rows.empty()) return {};
  Calibration calibration{.dims = file.dims(), .rows = static_cast<float>(file.base_rows())};
  Calibrator(upkeep, rows, Metric::kL2).run(calibration);
  for (size_t metric = 1; metric < Calibration::kMetrics; ++metric) {
    if (norms_are_alike(file.least_norm(), file.greatest_norm())) {
      std::memcpy(calibration.budgets[metric], calibration.budgets[0],
                  sizeof calibration.budgets[0]);
      calibration.prunes |= (calibration.prunes & 1) << metric;
    } else {
      Calibrator(upkeep, rows, static_cast<Metric>(metric)).run(calibration);
    }
  }
  return calibration;
}

}  // namespace akin
