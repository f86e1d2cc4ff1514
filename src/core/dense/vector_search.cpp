#include "src/core/dense/vector_search.h"

#include <algorithm>

#include "src/core/dense/block_scan.h"
#include "src/core/ivf/cell_ranker.h"

namespace akin {
namespace {

using kernels::kBlockRows;

/// The rows in which a limit is sought: so many for each that is wanted, and at least so many.
constexpr uint64_t kRowsPerWanted = 8;
constexpr uint64_t kFewestRows = 256;
/// With more survivors than this, the coarse forms are taken not to prune.
constexpr uint32_t kMostSurvivors = 1 << 15;

BlockRun blocks_of(const RankedCell& cell) {
  return {cell.segment, cell.first / kBlockRows, kernels::blocks_for(cell.last)};
}

class VectorSearch {
 public:
  VectorSearch(kernels::Device& device, std::span<const PlacedSegment> segments,
               std::span<const Search* const> searches, std::span<const Query> queries)
      : device_(device),
        segments_(segments),
        searches_(searches),
        ranker_(segments),
        queries_(queries) {
    for (const Search* search : searches) visits_.push_back({search->selection, {}});
  }

  SearchResults run() {
    BlockScan fine(device_, segments_, queries_, BlockScan::kFine);
    std::vector<Visit> samples(queries_.size());
    for (size_t i = 0; i < queries_.size(); ++i) choose_blocks(i, samples[i]);
    if (!pruned_.empty()) prune(fine.run(samples, results_), samples);
    results_.candidates = fine.run(visits_, results_);
    return std::move(results_);
  }

 private:
  struct Pruned {
    size_t query;
    CellRanker ranker;
  };

  static void take_nearest(CellRanker& ranker, uint64_t budget, std::vector<BlockRun>& runs) {
    for (uint64_t spent = 0; spent < budget;) {
      const RankedCell* cell = ranker.take_nearest();
      if (cell == nullptr) return;
      runs.push_back(blocks_of(*cell));
      spent += cell->rows();
    }
  }

  /// Chooses the blocks to scan. A search that prunes gets its cells later, and here the blocks
  /// from which it takes a first limit.
  void choose_blocks(size_t i, Visit& sample) {
    const Search& search = *searches_[i];
    bool by_cells = ranker_.has_cells() && queries_[i].covered() && search.uses_cells();
    if (by_cells) ranker_.aim(queries_[i]);
    const uint64_t sample_rows = std::max(kRowsPerWanted * search.selection.count, kFewestRows);
    const bool takes_sample = sample_rows < ranker_.rows_in_cells() / 4;
    if (by_cells && search.budget > 0) {
      take_nearest(ranker_, search.budget, visits_[i].runs);
    } else if (by_cells && ranker_.is_euclidean() &&
               (takes_sample || search.selection.limit < INFINITY)) {
      sample.selection = search.selection;
      if (takes_sample) take_nearest(ranker_, sample_rows, sample.runs);
      pruned_.push_back({i, ranker_});
    } else {
      by_cells = false;
    }
    for (uint32_t segment = 0; segment < segments_.size(); ++segment) {
      const SegmentHeader& header = segments_[segment].header();
      if (!by_cells || header.cells == 0)
        visits_[i].runs.push_back({segment, 0, kernels::blocks_for(header.rows)});
    }
  }

  /// The blocks that set the first limit are scanned again, so that it always admits enough rows.
  void prune(const std::vector<std::vector<Candidate>>& sampled, std::span<const Visit> samples) {
    const auto projected = std::ranges::find_if(
        segments_, [](const PlacedSegment& segment) { return segment.header().axes > 0; });
    std::vector<Visit> coarse;
    std::vector<std::vector<float>> forms;
    std::vector<float> buffer;
    for (const auto& [i, ranker] : pruned_) {
      Visit& visit = visits_[i];
      if (sampled[i].size() == visit.selection.count)
        visit.selection.limit = sampled[i].back().bound;
      visit.runs.insert(visit.runs.end(), samples[i].runs.begin(), samples[i].runs.end());
      const float radius = ranker.radius_for(visit.selection.limit);
      Visit& sifted = coarse.emplace_back(Visit{{kMostSurvivors, radius}, {}});
      for (const RankedCell& cell : ranker.cells()) {
        if (cell.bound > (radius + cell.radius) * (1 + kernels::kRoundingSlack)) continue;
        const SegmentHeader& header = segments_[cell.segment].header();
        const bool has_forms = header.axes > 0 && header.model_id == projected->header().model_id;
        (has_forms ? sifted : visit).runs.push_back(blocks_of(cell));
      }
      if (projected == segments_.end()) continue;
      const Projection projection = projection_of(*projected);
      const float error = projection.project(
          ranker.probe(), forms.emplace_back(projection.coarse_dims()).data(), buffer);
      sifted.selection.limit = (radius + error) * (1 + kernels::kRoundingSlack);
    }
    if (!forms.empty()) sift(forms, coarse);
  }

  void sift(std::span<const std::vector<float>> forms, std::span<Visit> coarse) {
    std::vector<Query> queries;
    for (const std::vector<float>& form : forms) queries.emplace_back(form, QueryOptions());
    const auto survivors =
        BlockScan(device_, segments_, queries, BlockScan::kCoarse).run(coarse, results_);
    for (size_t j = 0; j < pruned_.size(); ++j) {
      std::vector<BlockRun>& runs = visits_[pruned_[j].query].runs;
      if (survivors[j].size() == kMostSurvivors) {
        runs.insert(runs.end(), coarse[j].runs.begin(), coarse[j].runs.end());
        continue;
      }
      for (const Candidate& row : survivors[j])
        runs.push_back({row.segment, row.slot / kBlockRows, row.slot / kBlockRows + 1});
    }
  }

  kernels::Device& device_;
  std::span<const PlacedSegment> segments_;
  std::span<const Search* const> searches_;
  CellRanker ranker_;
  std::span<const Query> queries_;
  std::vector<Visit> visits_;
  std::vector<Pruned> pruned_;
  SearchResults results_;
};

}  // namespace

SearchResults search_vectors(kernels::Device& device, std::span<const PlacedSegment> segments,
                             std::span<const Search* const> searches, CellUse cell_use) {
  std::vector<Query> queries;
  queries.reserve(searches.size());
  for (const Search* search : searches) queries.emplace_back(search->vector, search->options);
  if (cell_use == CellUse::kAsAsked && std::ranges::any_of(searches, &Search::uses_cells))
    return VectorSearch(device, segments, searches, queries).run();

  std::vector<Selection> selections(searches.size());
  std::ranges::transform(searches, selections.begin(), &Search::selection);
  SearchResults results;
  results.candidates =
      BlockScan(device, segments, queries, BlockScan::kFine).run_all(selections, results);
  return results;
}

}  // namespace akin
