#include "src/core/dense/vector_search.h"

#include <algorithm>
#include <utility>

#include "src/core/dense/block_scan.h"
#include "src/core/ivf/cell_probe.h"
#include "src/core/ivf/projection.h"

namespace akin {
namespace {

using kernels::kBlockRows;

/// The rows in which a limit is sought: so many for each that is wanted, and at least so many.
constexpr uint64_t kRowsPerWanted = 8;
constexpr uint64_t kFewestRows = 256;
/// That is worth doing for up to a quarter of the rows.
constexpr uint64_t kLargestSampleShare = 4;
/// With more survivors than this, the coarse forms are taken not to prune.
constexpr uint32_t kMostSurvivors = 1 << 15;

void append(std::vector<RowRange>& ranges, std::span<const RowRange> more) {
  ranges.insert(ranges.end(), more.begin(), more.end());
}

class VectorSearch {
 public:
  VectorSearch(kernels::Device& device, SegmentReader& reader, const InvertedFile& file,
               std::span<const Search* const> searches, std::span<const Query> queries)
      : device_(device), reader_(reader), file_(file), searches_(searches), queries_(queries) {
    for (const Search* search : searches) visits_.push_back({search->selection, {}});
  }

  SearchResults run() {
    BlockScan fine(device_, reader_, file_, queries_);
    std::vector<Visit> samples(queries_.size());
    for (size_t i = 0; i < queries_.size(); ++i) choose_rows(i, samples[i]);
    std::vector<std::vector<Candidate>> sampled;
    if (!pruned_.empty()) prune(sampled = fine.run(samples, results_));
    results_.candidates = fine.run(visits_, results_);
    // The rows that set a limit may have been pruned by it, and without them too few would be left.
    for (const Pruned& each : pruned_) {
      merge_candidates(results_.candidates[each.query], std::move(sampled[each.query]),
                       visits_[each.query].selection.count);
    }
    if (!probes_.empty()) finish_probes(fine);
    return std::move(results_);
  }

 private:
  struct Pruned {
    size_t query;
    CellRanker ranker;
    float radius = INFINITY;
  };

  /// Chooses the rows to scan. A search that prunes gets its cells later, and here the rows from
  /// which it takes a first limit.
  void choose_rows(size_t i, Visit& sample) {
    const Search& search = *searches_[i];
    std::vector<RowRange>& ranges = visits_[i].ranges;
    append(ranges, file_.loose());
    // Their regions may be in a part of the index that another device or step searches.
    if (search.regions != file_.regions().size()) append(ranges, file_.superseded());
    if (file_.regions().empty()) return;

    if (queries_[i].covered() && search.effort) {
      CellProbe& probe =
          probes_.emplace_back(i, CellProbe(file_, reader_, queries_[i], search)).second;
      visits_[i].selection = probe.selection();
      probe.next_round({}, ranges);
      return;
    }
    const uint64_t sample_rows = std::max(kRowsPerWanted * search.selection.count, kFewestRows);
    const bool takes_sample = sample_rows < file_.base_rows() / kLargestSampleShare;
    if (queries_[i].covered() && search.prunes &&
        (takes_sample || search.selection.limit < INFINITY)) {
      CellRanker ranker(file_, reader_);
      ranker.aim(queries_[i], CellRanker::kNarrow);
      if (ranker.is_euclidean()) {
        sample.selection = search.selection;
        std::vector<CellRange> cells;
        ranker.add_cells(0, ranker.cells_for(takes_sample ? sample_rows : 0), cells);
        for (const CellRange& cell : cells) sample.ranges.push_back(cell.rows);
        return pruned_.push_back({i, std::move(ranker)});
      }
    }
    append(ranges, file_.in_cells());
  }

  void finish_probes(BlockScan& fine) {
    std::vector<std::vector<Candidate>>& best = results_.candidates;
    for (;;) {
      for (Visit& visit : visits_) visit.ranges.clear();
      for (auto& [i, probe] : std::exchange(probes_, {})) {
        Selection& selection = visits_[i].selection;
        if (best[i].size() == selection.count) selection.limit = best[i].back().bound;
        if (probe.next_round(best[i], visits_[i].ranges)) {
          probes_.emplace_back(i, std::move(probe));
          continue;
        }
        const Selection& wanted = searches_[i]->selection;
        best[i].erase(std::ranges::upper_bound(best[i], wanted.limit, {}, &Candidate::bound),
                      best[i].end());
        best[i].resize(std::min<size_t>(best[i].size(), wanted.count));
      }
      if (probes_.empty()) return;
      std::vector<std::vector<Candidate>> found = fine.run(visits_, results_);
      for (const auto& [i, probe] : probes_)
        merge_candidates(best[i], std::move(found[i]), visits_[i].selection.count);
    }
  }

  void prune(std::span<const std::vector<Candidate>> sampled) {
    std::vector<Visit> coarse(pruned_.size());
    std::vector<RowRange> within;
    for (size_t j = 0; j < pruned_.size(); ++j) {
      auto& [i, ranker, radius] = pruned_[j];
      Visit& visit = visits_[i];
      if (sampled[i].size() == visit.selection.count)
        visit.selection.limit = sampled[i].back().bound;
      radius = ranker.radius_for(visit.selection.limit);
      within.clear();
      ranker.add_within(radius, within);
      for (const RowRange& range : within)
        (has_coarse_forms(range.segment) ? coarse[j] : visit).ranges.push_back(range);
    }
    if (file_.axes()) sift(file_[*file_.axes()], coarse);
  }

  bool has_coarse_forms(uint32_t segment) const {
    const VectorSummary& summary = summary_of(file_[segment].head);
    return file_.axes() && summary.axes > 0 &&
           summary.projection_id == summary_of(file_[*file_.axes()].head).projection_id;
  }

  /// Adds the blocks that the coarse forms leave to the visits.
  void sift(const SetMember& axes, std::span<Visit> coarse) {
    const auto* values = reinterpret_cast<const float*>(axes.read(reader_, kProjectionSection));
    std::vector<std::vector<Candidate>> survivors;
    if (values != nullptr) {
      const Projection projection(values, file_.dims(), summary_of(axes.head).axes);
      const size_t dims = projection.coarse_dims();
      std::vector<float> forms(pruned_.size() * dims);
      std::vector<float> buffer;
      std::vector<Query> queries;
      for (size_t j = 0; j < pruned_.size(); ++j) {
        const float error = projection.project(pruned_[j].ranker.probe(), &forms[j * dims], buffer);
        coarse[j].selection = {kMostSurvivors,
                               (pruned_[j].radius + error) * (1 + kernels::kRoundingSlack)};
        queries.emplace_back(Floats(forms).subspan(j * dims, dims), QueryOptions());
      }
      const std::vector<float> centre(projection.centre().begin(), projection.centre().end());
      survivors = BlockScan(device_, reader_, file_, queries, centre).run(coarse, results_);
    }
    for (size_t j = 0; j < pruned_.size(); ++j) {
      std::vector<RowRange>& ranges = visits_[pruned_[j].query].ranges;
      if (survivors.empty() || survivors[j].size() == kMostSurvivors) {
        append(ranges, coarse[j].ranges);
        continue;
      }
      for (const Candidate& row : survivors[j]) {
        const uint32_t first = row.slot / kBlockRows * kBlockRows;
        ranges.push_back(
            {row.segment, first, std::min(first + kBlockRows, file_[row.segment].rows())});
      }
    }
  }

  kernels::Device& device_;
  SegmentReader& reader_;
  const InvertedFile& file_;
  std::span<const Search* const> searches_;
  std::span<const Query> queries_;
  std::vector<Visit> visits_;
  std::vector<Pruned> pruned_;
  std::vector<std::pair<size_t, CellProbe>> probes_;  // of the approximate searches
  SearchResults results_;
};

}  // namespace

SearchResults search_vectors(kernels::Device& device, SegmentReader& reader,
                             const InvertedFile& file, std::span<const Search* const> searches,
                             CellUse cell_use) {
  std::vector<Query> queries;
  queries.reserve(searches.size());
  for (const Search* search : searches) queries.emplace_back(search->row.floats(), search->options);
  SearchResults results;
  if (cell_use == CellUse::kAsAsked &&
      (!file.superseded().empty() || std::ranges::any_of(searches, &Search::uses_cells))) {
    results = VectorSearch(device, reader, file, searches, queries).run();
  } else {
    std::vector<Selection> selections(searches.size());
    std::ranges::transform(searches, selections.begin(), &Search::selection);
    results.candidates = BlockScan(device, reader, file, queries).run_all(selections, results);
  }
  for (std::vector<Candidate>& found : results.candidates) {
    for (Candidate& row : found) row.segment = file[row.segment].number;
  }
  return results;
}

}  // namespace akin
