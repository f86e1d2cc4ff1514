#include "src/core/dense/sieve.h"

#include <ranges>
#include <utility>

#include "src/core/ivf/projection.h"

namespace akin {
namespace {

using kernels::kBlockRows;
using kernels::kStripRows;

/// The strips that all the queries together may list, which keeps that to some tens of megabytes.
constexpr uint64_t kMostStrips = 1 << 19;
/// A sift of more rows than this is first tried on one block in so many, which is a prime lest it
/// keep step with the cells.
constexpr uint64_t kFewestTriedRows = 30'000;
constexpr uint32_t kTriedBlocks = 41;
/// The forms take about this long for each of their dimensions, beside the codes for each of
/// theirs, with their terms and the cost of scanning only here and there.
constexpr double kFormCost = 0.9;
/// After the random rotation, a form's error lies along a query by 1 / sqrt(dimensions) of its
/// length, as RaBitQ shows. An estimate allows for so many of those standard deviations.
constexpr float kDeviations = 2.5F;

}  // namespace

Sieve::Sieve(kernels::Device& device, SegmentReader& reader, const InvertedFile& file,
             std::span<const Query> queries, SearchResults& totals)
    : file_(file), totals_(totals), fine_(device, reader, file, queries) {
  if (!can_use_forms(device, file)) return;
  const SetMember& axes = file[*file.axes()];
  if (const std::byte* bytes = axes.read(reader, kProjectionSection))
    coarse_.emplace(device, reader, file, queries,
                    Projection(bytes, file.dims(), summary_of(axes.head).coarse_dims));
}

void Sieve::add_rows(std::span<const Candidate> rows, Visit& visit) {
  for (const Candidate& row : rows) visit.ranges.push_back({row.segment, row.slot, row.slot + 1});
}

std::vector<Visit> Sieve::take_those_with_forms(std::span<Visit> visits) const {
  std::vector<Visit> taken;
  for (Visit& visit : visits) {
    Visit& own = taken.emplace_back(visit.selection);
    own.ranges.reserve(visit.ranges.size());
    for (const RowRange& range : std::exchange(visit.ranges, {}))
      (file_.has_forms(range.segment) ? own : visit).ranges.push_back(range);
  }
  return taken;
}

std::vector<bool> Sieve::are_worth_sifting(std::span<const Visit> visits) {
  std::vector<Visit> trials;
  for (const Visit& visit : visits) {
    Visit& trial = trials.emplace_back(visit.selection);
    if (visit.selection.limit == INFINITY || visit.rows() < kFewestTriedRows) continue;
    constexpr uint32_t kStride = kTriedBlocks * kBlockRows;
    for (const RowRange& range : visit.ranges) {
      for (uint32_t row = kernels::groups_for(range.first, kStride) * kStride; row < range.last;
           row += kStride)
        trial.ranges.push_back({range.segment, row, std::min(row + kBlockRows, range.last)});
    }
  }
  const Found survivors = coarse_->run(trials, totals_);
  // A query of a batch is also run against the strips that the others need of its blocks.
  const uint32_t unit = visits.size() > kBlockRows / kStripRows ? kBlockRows : kStripRows;
  const double most_left = 1 - kFormCost * coarse_->dims() / file_.dims();
  std::vector<bool> worth;
  for (const auto& [trial, rows] : std::views::zip(trials, survivors)) {
    const auto left = std::ranges::distance(
        rows | std::views::chunk_by([unit](const Candidate& a, const Candidate& b) {
          return a.segment == b.segment && a.slot / unit == b.slot / unit;
        }));
    worth.push_back(trial.selection.limit < INFINITY &&
                    static_cast<double>(left * unit) <=
                        most_left * static_cast<double>(trial.rows()));
  }
  return worth;
}

Sieve::Found Sieve::sift(std::span<Visit> visits) {
  if (!coarse_) return scan_codes(visits);
  std::vector<Visit> coarse = take_those_with_forms(visits);
  for (Visit& visit : coarse) visit.selection.count = kMostStrips / visits.size();
  for (size_t i = 0; const bool is_worth_it : are_worth_sifting(coarse)) {
    if (!is_worth_it) visits[i].ranges.append_range(std::exchange(coarse[i].ranges, {}));
    ++i;
  }
  const Found survivors = coarse_->run(coarse, totals_);
  for (size_t i = 0; i < visits.size(); ++i) {
    if (survivors[i].size() == coarse[i].selection.count) {
      visits[i].ranges.append_range(coarse[i].ranges);
    } else {
      for (const Candidate& row : survivors[i]) {
        const uint32_t first = row.slot / kStripRows * kStripRows;
        append_range(visits[i].ranges,
                     {row.segment, first, std::min(first + kStripRows, file_[row.segment].rows())});
      }
    }
  }
  return scan_codes(visits);
}

Sieve::Found Sieve::estimate(std::span<Visit> visits) {
  std::vector<Visit> coarse = take_those_with_forms(visits);
  Found found =
      coarse_->run(coarse, totals_, kDeviations / std::sqrt(static_cast<float>(coarse_->dims())));
  if (std::ranges::all_of(visits, [](const Visit& visit) { return visit.ranges.empty(); }))
    return found;
  Found others = scan_codes(visits);
  for (size_t i = 0; i < visits.size(); ++i)
    merge_candidates(found[i], std::move(others[i]), visits[i].selection.count);
  return found;
}

}  // namespace akin
