#include "src/core/ivf/calibrator.h"

#include <algorithm>
#include <numeric>

#include "src/core/ivf/cell_ranker.h"

namespace akin {
namespace {

/// Deep searches are slow, and steady enough that one row in so many will do for them.
constexpr size_t kDeepShare = 10;
constexpr uint32_t kShallowDepth = 32;
constexpr uint32_t kDeepest = 1000;
/// The measured share of misses must lie this many standard errors under a part of the allowed one.
/// The rest is for the chance in a user's own sample of queries.
constexpr double kMargin = 2.5;
constexpr double kPartOfAllowed = 0.8;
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

}  // namespace

Calibrator::Calibrator(ExecutionContext& work, const std::vector<HeldOut>& rows,
                       bool norms_are_alike)
    : work_(work), norms_are_alike_(norms_are_alike), queries_(rows.size()) {
  for (uint32_t metric = 0; metric < (norms_are_alike ? 1 : Calibration::kMetrics); ++metric) {
    for (size_t i = 0; i < rows.size(); ++i) {
      // The row finds itself too.
      const uint32_t count = 1 + (i % kDeepShare == 0 ? kDeepest : kShallowDepth);
      trials_.push_back(
          {rows[i].label,
           {.vector = rows[i].vector, .options = {Metric{metric}}, .selection = {count}},
           kernels::Selector<Candidate>(count - 1)});
    }
  }
}

void Calibrator::add(const PackedSegment& segment) {
  const PlacedSegment placed = view_segment(segment.bytes);
  work_.in_steps(trials_.size(), segment.bytes.size() / 16, [&](size_t first, size_t last) {
    std::vector<const Search*> searches;
    for (size_t i = first; i < last; ++i) searches.push_back(&trials_[i].search);
    const SearchResults results = search(work_.device(), {&placed, 1}, searches);
    for (size_t i = first; i < last; ++i) {
      Trial& trial = trials_[i];
      const std::vector<Candidate>& found = results.candidates[i - first];
      for (const Candidate& row : found) {
        if (segment.labels[row.slot] != trial.label)
          trial.nearest.offer({row.bound, static_cast<uint32_t>(prefixes_.size()), row.slot});
      }
      float& limit = trial.search.selection.limit;
      if (found.size() == trial.search.selection.count) limit = found.back().bound;
      if (trial.nearest.cutoff()) limit = std::min(limit, trial.nearest.cutoff()->bound);
    }
  });
  prefixes_.emplace_back(
      placed.prefix.begin(),
      placed.prefix.begin() + static_cast<ptrdiff_t>(VectorLayout(placed.header()).projection));
}

void Calibrator::calibrate(std::span<Trial> trials, Calibration& calibration) {
  std::vector<PlacedSegment> segments;
  for (const std::vector<std::byte>& prefix : prefixes_) segments.push_back({prefix, nullptr});
  CellRanker ranker(segments);
  calibration.rows = static_cast<float>(ranker.rows_in_cells());

  std::vector<Needs> all;
  double unpruned = 0;
  for (Trial& trial : trials) {
    work_.pause();
    const Query query(trial.search.vector, trial.search.options);
    ranker.aim(query);
    // A search takes cells for as long as its budget is not spent, and reads whole blocks.
    std::vector<std::vector<float>> by_block(segments.size());
    for (size_t i = 0; i < segments.size(); ++i)
      by_block[i].assign(kernels::blocks_for(segments[i].header().rows), INFINITY);
    const std::vector<Candidate> nearest = trial.nearest.take();
    Needs& needs = all.emplace_back();
    float spent = 1;
    for (const Candidate& row : nearest) {
      while (by_block[row.segment][row.slot / kernels::kBlockRows] == INFINITY) {
        const RankedCell& cell = *ranker.take_nearest();
        for (uint32_t block = cell.first / kernels::kBlockRows;
             block < kernels::blocks_for(cell.last); ++block) {
          by_block[cell.segment][block] = std::min(by_block[cell.segment][block], spent);
        }
        spent += static_cast<float>(cell.rows());
      }
      needs.push_back(by_block[row.segment][row.slot / kernels::kBlockRows]);
    }
    const float reach =
        nearest.empty() ? 0 : nearest[std::min<size_t>(nearest.size(), kShallowDepth) - 1].bound;
    for (const RankedCell& cell : ranker.cells())
      unpruned += cell.bound - cell.radius <= reach ? cell.rows() : 0;
  }

  const auto metric = static_cast<size_t>(trials.front().search.options.metric);
  double share = unpruned / calibration.rows / static_cast<double>(trials.size());
  if (const SegmentHeader& header = segments.front().header(); header.axes > 0) {
    share = kSurvivingShare + share * static_cast<double>(kernels::block_bytes(header.axes + 1)) /
                                  static_cast<double>(kernels::block_bytes(header.shape.dims));
  }
  if (metric == 0 && share < kPrunedShare) {
    calibration.prunes = 1;
    calibration.pruned_share = static_cast<float>(share);
  }
  for (size_t row = 0; row < std::size(Calibration::kDepths); ++row) {
    work_.pause();
    for (size_t column = 0; column < std::size(Calibration::kMisses); ++column) {
      float low = 1;
      float high = calibration.rows;
      while (high > 1.02F * low) {
        const float middle = std::sqrt(low * high);
        (reaches(all, static_cast<size_t>(Calibration::kDepths[row]), middle,
                 Calibration::kMisses[column])
             ? high
             : low) = middle;
      }
      calibration.budgets[metric][row][column] = high;
    }
  }
}

Calibration Calibrator::finish() {
  Calibration calibration{.dims = static_cast<uint32_t>(trials_.front().search.vector.size())};
  for (size_t first = 0; first < trials_.size(); first += queries_)
    calibrate(std::span(trials_).subspan(first, queries_), calibration);
  for (size_t metric = 1; norms_are_alike_ && metric < Calibration::kMetrics; ++metric) {
    std::memcpy(calibration.budgets[metric], calibration.budgets[0], sizeof calibration.budgets[0]);
    calibration.prunes |= (calibration.prunes & 1) << metric;
  }
  return calibration;
}

}  // namespace akin
