#include "src/core/vector_search.h"

#include <algorithm>

#include "src/core/block_scan.h"
#include "src/core/cells/navigator.h"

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
               std::span<const Search* const> searches)
      : device_(device), segments_(segments), searches_(searches), navigator_(segments) {
    for (const Search* search : searches) {
      queries_.emplace_back(search->vector, search->options);
      visits_.push_back({search->selection, {}});
    }
  }

  SearchResults run() {
    BlockScan fine(device_, segments_, queries_, BlockScan::kFine);
    std::vector<Visit> scouts(queries_.size());
    for (size_t i = 0; i < queries_.size(); ++i) choose_blocks(i, scouts[i]);
    if (!pruned_.empty()) prune(fine.run(scouts, results_), scouts);
    results_.candidates = fine.run(visits_, results_);
    return std::move(results_);
  }

 private:
  struct Pruned {
    size_t query;
    Navigator navigator;
  };

  static void take_nearest(Navigator& navigator, uint64_t budget, std::vector<BlockRun>& runs) {
    for (uint64_t spent = 0; spent < budget;) {
      const RankedCell* cell = navigator.take_nearest();
      if (cell == nullptr) return;
      runs.push_back(blocks_of(*cell));
      spent += cell->rows();
    }
  }

  /// For a search that prunes, all but the cells; and for it, the scout's.
  void choose_blocks(size_t i, Visit& scout) {
    const Search& search = *searches_[i];
    bool by_cells =
        navigator_.has_cells() && queries_[i].covered() && (search.budget > 0 || search.prunes);
    if (by_cells) navigator_.aim(queries_[i]);
    const uint64_t scouted = std::max(kRowsPerWanted * search.selection.count, kFewestRows);
    const bool scouts = scouted < navigator_.rows_in_cells() / 4;
    if (by_cells && search.budget > 0) {
      take_nearest(navigator_, search.budget, visits_[i].runs);
    } else if (by_cells && navigator_.is_euclidean() &&
               (scouts || search.selection.limit < INFINITY)) {
      scout.selection = search.selection;
      if (scouts) take_nearest(navigator_, scouted, scout.runs);
      pruned_.push_back({i, navigator_});
    } else {
      by_cells = false;
    }
    for (uint32_t segment = 0; segment < segments_.size(); ++segment) {
      const SegmentHeader& header = segments_[segment].header();
      if (!by_cells || header.cells == 0)
        visits_[i].runs.push_back({segment, 0, kernels::blocks_for(header.rows)});
    }
  }

  /// The scouted blocks are scanned again, so that a limit from them always admits enough rows.
  void prune(const std::vector<std::vector<Candidate>>& scouted, std::span<const Visit> scouts) {
    const auto projected = std::ranges::find_if(
        segments_, [](const PlacedSegment& segment) { return segment.header().axes > 0; });
    std::vector<Visit> coarse;
    std::vector<std::vector<float>> forms;
    std::vector<float> buffer;
    for (const auto& [i, navigator] : pruned_) {
      Visit& visit = visits_[i];
      if (scouted[i].size() == visit.selection.count)
        visit.selection.limit = scouted[i].back().bound;
      visit.runs.insert(visit.runs.end(), scouts[i].runs.begin(), scouts[i].runs.end());
      const float radius = navigator.radius_for(visit.selection.limit);
      Visit& sifted = coarse.emplace_back(Visit{{kMostSurvivors, radius}, {}});
      for (const RankedCell& cell : navigator.cells()) {
        if (cell.bound > (radius + cell.radius) * (1 + kernels::kRoundingSlack)) continue;
        const SegmentHeader& header = segments_[cell.segment].header();
        const bool has_forms = header.axes > 0 && header.model_id == projected->header().model_id;
        (has_forms ? sifted : visit).runs.push_back(blocks_of(cell));
      }
      if (projected == segments_.end()) continue;
      const Projection projection = projection_of(*projected);
      const float error = projection.project(
          navigator.probe(), forms.emplace_back(projection.coarse_dims()).data(), buffer);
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
  Navigator navigator_;
  std::vector<Query> queries_;
  std::vector<Visit> visits_;
  std::vector<Pruned> pruned_;
  SearchResults results_;
};

}  // namespace

SearchResults search_vectors(kernels::Device& device, std::span<const PlacedSegment> segments,
                             std::span<const Search* const> searches) {
  return VectorSearch(device, segments, searches).run();
}

}  // namespace akin
