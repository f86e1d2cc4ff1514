#include "src/core/dense/vector_search.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "src/core/dense/sieve.h"
#include "src/core/ivf/cell_probe.h"

namespace akin {
namespace {

/// The rows in which a limit is sought: so many for each that is wanted, and at least so many.
constexpr uint64_t kRowsPerWanted = 8;
constexpr uint64_t kFewestRows = 256;
/// Where coarse forms are all that prunes, a better limit spares more than this share costs.
constexpr uint64_t kFormsSampleShare = 16;
/// That is worth doing for up to a quarter of the rows.
constexpr uint64_t kLargestSampleShare = 4;
/// So many estimates are kept for each row that is wanted, or weighed as evidence.
constexpr uint32_t kEstimatesPerRow = 3;
/// To refine an estimate costs its whole strip of codes. So a search goes by the codes alone until
/// a round has so many rows for each that it wants.
constexpr uint64_t kFewestRowsPerEstimate = 32;
/// Estimates are taken to have put all the nearest rows among those that were refined, if they put
/// none past this share of the spare ones. On text that loses under a fifth of the second share, so
/// a search that may miss less goes by the estimates' bounds alone.
constexpr double kEarlyShare = 0.4;
constexpr float kFewestMissesByRank = 0.009F;
/// A sieve takes so many queries at a time. They already share each read of a block, and more
/// would leave few strips that none of them needs.
constexpr size_t kSievedQueries = 64;

/// Keeps the rows that a selection wants.
void trim(std::vector<Candidate>& rows, const Selection& wanted) {
  rows.erase(std::ranges::upper_bound(rows, wanted.limit, {}, &Candidate::bound), rows.end());
  rows.resize(std::min<size_t>(rows.size(), wanted.count));
}

/// Each query goes through the same passes, in which it wants some rows or none:
///
///   1. in as many rounds as it takes, estimates in its nearest cells, and the codes of the best
///   2. if it is approximate, the codes of more of those, for as long as the estimates are in doubt
///   3. if it is exact, the forms and then the codes of whatever may be within its limit so far
class VectorSearch {
 public:
  VectorSearch(kernels::Device& device, SegmentReader& reader, const InvertedFile& file,
               std::span<const Search* const> searches, std::span<const Query> queries,
               SearchResults& totals)
      : reader_(reader),
        file_(file),
        sieve_(device, reader, file, queries, totals),
        visits_(queries.size()) {
    states_.reserve(queries.size());
    for (size_t i = 0; i < queries.size(); ++i)
      start(states_.emplace_back(*searches[i], queries[i]), visits_[i]);
  }

  Sieve::Found run() {
    while (wants_rows(visits_)) run_round();
    for (int pass = 0; pass < 2; ++pass) {
      for (auto [state, visit] : std::views::zip(states_, visits_)) {
        if (state.probe && state.unestimated) resolve_doubt(state, visit);
      }
      refine(&Sieve::scan_codes);
    }
    for (auto [state, visit] : std::views::zip(states_, visits_)) {
      if (!state.probe) choose_the_rest(state, visit);
    }
    refine(&Sieve::sift);
    Sieve::Found found;
    for (State& state : states_)
      trim(found.emplace_back(std::move(state.best)), state.search.selection);
    return found;
  }

 private:
  struct State {
    const Search& search;
    const Query& query;
    std::optional<CellProbe> probe = {};    ///< if it is approximate
    std::optional<CellRanker> ranker = {};  ///< if it is exact, and can rule rows out
    uint32_t wanted = search.selection.count;
    std::vector<Candidate> best = {};  ///< that many, by their codes
    uint32_t kept = wanted;
    std::vector<Candidate> estimates = {};  ///< that many
    size_t refined = 0;                     ///< how many of the first of those have been scanned
    /// The best rows before the first round of estimates. Nothing until then.
    std::optional<std::vector<Candidate>> unestimated = {};

    /// The bound of a row among the best, or infinity if there are not so many.
    float bound_at(size_t count) const {
      return best.size() < count ? INFINITY : best[count - 1].bound;
    }
  };

  /// Chooses the rows of the first round.
  void start(State& state, Visit& visit) {
    const Search& search = state.search;
    if (file_.regions().empty() || !state.query.covered()) return;
    if (search.effort) {
      state.probe.emplace(file_, reader_, state.query, search);
      state.wanted = state.probe->wanted();
      state.kept = std::min<uint64_t>(uint64_t{state.wanted} * kEstimatesPerRow, UINT32_MAX);
      add_rows_in_no_cell(search, visit.ranges);
      state.probe->next_round({}, visit.ranges);
    } else if (search.prunes || sieve_.uses_forms()) {
      CellRanker& ranker = state.ranker.emplace(file_, reader_);
      ranker.aim(state.query, CellRanker::kNarrow);
      if (!ranker.is_euclidean() && !sieve_.uses_forms()) return;
      const uint64_t rows = std::max({kRowsPerWanted * search.selection.count, kFewestRows,
                                      search.prunes ? 0 : file_.base_rows() / kFormsSampleShare});
      if (rows >= file_.base_rows() / kLargestSampleShare) return;
      std::vector<CellRange> cells;
      ranker.add_cells(0, ranker.cells_for(rows), cells);
      for (const CellRange& cell : cells) visit.ranges.push_back(cell.rows);
    }
  }

  void add_rows_in_no_cell(const Search& search, std::vector<RowRange>& ranges) const {
    ranges.append_range(file_.loose());
    // Their regions may be in a part of the index that another device or step searches.
    if (search.regions != file_.regions().size()) ranges.append_range(file_.superseded());
  }

  static bool wants_rows(std::span<const Visit> visits) {
    return !std::ranges::all_of(visits, &std::vector<RowRange>::empty, &Visit::ranges);
  }

  /// The stopping rule was calibrated on the codes' order, so it is given that.
  void run_round() {
    std::vector<bool> asked;
    for (const Visit& visit : visits_) asked.push_back(!visit.ranges.empty());
    if (sieve_.uses_forms()) estimate();
    refine(&Sieve::scan_codes);
    for (auto [state, visit, was_asked] : std::views::zip(states_, visits_, asked)) {
      if (was_asked && state.probe) state.probe->next_round(state.best, visit.ranges);
    }
  }

  /// Narrows each large visit to the rows that join its best estimates.
  void estimate() {
    std::vector<Visit> large(visits_.size());
    for (auto [state, visit, own] : std::views::zip(states_, visits_, large)) {
      own.selection = {1, -INFINITY};
      if (!state.unestimated && visit.rows() >= kFewestRowsPerEstimate * state.wanted)
        state.unestimated = state.best;
      if (!state.unestimated || visit.ranges.empty()) continue;
      own = {{state.kept, state.bound_at(state.wanted)}, std::exchange(visit.ranges, {})};
      if (state.estimates.size() == state.kept)
        own.selection.limit = std::min(own.selection.limit, state.estimates.back().bound);
    }
    if (!wants_rows(large)) return;
    const Sieve::Found found = sieve_.estimate(large);
    for (auto [state, visit, rows] : std::views::zip(states_, visits_, found)) {
      if (rows.empty()) continue;
      merge_candidates(state.estimates, rows, state.kept);
      state.refined = std::min<size_t>(state.estimates.size(), state.wanted);
      Sieve::add_rows({rows.begin(), std::ranges::upper_bound(
                                         rows, state.estimates[state.refined - 1], std::less())},
                      visit);
    }
  }

  /// Scans what the visits want, and leaves them empty.
  void refine(Sieve::Found (Sieve::*scan)(std::span<Visit>)) {
    if (!wants_rows(visits_)) return;
    for (auto [state, visit] : std::views::zip(states_, visits_)) {
      visit.selection = {state.wanted, state.bound_at(state.wanted)};
      // Rows past the search's own limit are still evidence.
      if (!state.probe) visit.selection.limit = limit_of(state);
    }
    Sieve::Found found = (sieve_.*scan)(visits_);
    for (auto [state, visit, rows] : std::views::zip(states_, visits_, found)) {
      merge_candidates(state.best, std::move(rows), state.wanted);
      visit.ranges.clear();
    }
  }

  static float limit_of(const State& state) {
    return std::min(state.search.selection.limit, state.bound_at(state.search.selection.count));
  }

  /// Whether no row among the nearest came late in the order of the estimates.
  static bool were_early(const State& state) {
    const Effort& effort = state.search.effort;
    if (effort.misses < kFewestMissesByRank || state.refined <= effort.depth) return false;
    const auto place = [](const Candidate& row) { return std::pair(row.segment, row.slot); };
    std::vector early(
        std::from_range,
        state.estimates |
            std::views::take(effort.depth +
                             static_cast<int64_t>(
                                 kEarlyShare * static_cast<double>(state.refined - effort.depth))) |
            std::views::transform(place));
    early.append_range(*state.unestimated | std::views::transform(place));
    std::ranges::sort(early);
    return std::ranges::all_of(
        state.best | std::views::take(effort.depth),
        [&](const Candidate& row) { return std::ranges::binary_search(early, place(row)); });
  }

  /// Asks for the other estimates that may be among the nearest. If those are used up, the forms do
  /// not tell these rows apart, and it asks for all that it has read.
  void resolve_doubt(State& state, Visit& visit) const {
    const float needed = std::min(limit_of(state), state.bound_at(state.search.effort.depth));
    const std::span others = std::span(state.estimates).subspan(state.refined);
    const std::span near(others.begin(),
                         std::ranges::upper_bound(others, needed, {}, &Candidate::bound));
    const bool is_used_up = state.refined == state.kept && state.estimates.back().bound <= needed;
    if ((near.empty() && !is_used_up) || were_early(state)) return;
    state.refined += near.size();
    if (!is_used_up) return Sieve::add_rows(near, visit);
    add_rows_in_no_cell(state.search, visit.ranges);
    state.probe->add_rows_read(visit.ranges);
  }

  void choose_the_rest(State& state, Visit& visit) const {
    const float limit = limit_of(state);
    add_rows_in_no_cell(state.search, visit.ranges);
    if (state.search.prunes && state.ranker && state.ranker->is_euclidean() && limit < INFINITY) {
      state.ranker->add_within(state.ranker->radius_for(limit), visit.ranges);
    } else {
      visit.ranges.append_range(file_.in_cells());
    }
  }

  SegmentReader& reader_;
  const InvertedFile& file_;
  Sieve sieve_;
  std::vector<State> states_;
  std::vector<Visit> visits_;
};

}  // namespace

SearchResults search_vectors(kernels::Device& device, SegmentReader& reader,
                             const InvertedFile& file, std::span<const Search* const> searches,
                             CellUse cell_use) {
  std::vector<Query> queries;
  queries.reserve(searches.size());
  for (const Search* search : searches) queries.emplace_back(search->row.floats(), search->options);
  SearchResults results;
  const bool sieves = Sieve::can_use_forms(device, file);
  if (cell_use == CellUse::kAsAsked && (sieves || !file.superseded().empty() ||
                                        std::ranges::any_of(searches, &Search::uses_cells))) {
    for (size_t first = 0; first < searches.size();) {
      const size_t count = std::min(searches.size() - first, sieves ? kSievedQueries : SIZE_MAX);
      results.candidates.append_range(
          VectorSearch(device, reader, file, searches.subspan(first, count),
                       std::span(queries).subspan(first, count), results)
              .run() |
          std::views::as_rvalue);
      first += count;
    }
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
