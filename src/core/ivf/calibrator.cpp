#include "src/core/ivf/calibrator.h"

#include <algorithm>
#include <utility>

#include "kernels/selector.h"
#include "src/core/dense/block_scan.h"
#include "src/core/ivf/encoded_rows.h"
#include "src/core/ivf/row_sample.h"
#include "src/core/ivf/threshold_fit.h"

namespace akin {
namespace {

using kernels::kBlockRows;

constexpr size_t kRowQueries = 400;
constexpr size_t kMeanQueries = 180;
constexpr size_t kMixtureQueries = 100;
constexpr size_t kDetailQueries = 180;
constexpr size_t kRowsInAMean = 5;
/// How much of its cell's centroid is taken from a row. With 0.6, real questions against MiniLM's
/// passages reach only 0.94 at a setting of 0.95. With all of it, a search reads most of the rows.
constexpr float kTopicShare = 0.7F;
/// The lists of so many queries' neighbours take about 7 MB.
constexpr size_t kQueriesInAPass = 230;
/// The true neighbours are sought in about so many bytes at a time, which stay in the cache.
constexpr size_t kSliceBytes = size_t{2} << 20;
/// Deep searches are slow, and steady enough that one row in so many will do for them.
constexpr size_t kDeepShare = 10;
/// How many neighbours are found for each. The evidence of a search comes from those in the cells
/// that it has read, so these are several times the depths that they serve.
constexpr uint32_t kShallowNeighbours = 192;
constexpr uint32_t kDeepNeighbours = 1500;
constexpr uint32_t kShallowDepth = 32;
/// A row's near-copies are in its own cell, and would make any search look easy. They are the
/// neighbours within this share of the distance of the one at kShallowNeighbours.
constexpr double kCopyDistance = 0.53;
/// An exact search prunes cells if that leaves less than this share of the rows.
constexpr double kPrunedShare = 0.7;

struct TestQuery {
  QuerySort sort;
  std::vector<float> vector;
  std::optional<std::pair<uint32_t, uint32_t>> own_row = {};  ///< a segment and a slot
};

/// The centroid of the cell that is nearest to a row.
std::vector<float> centroid_near(const Upkeep& upkeep, Floats row) {
  const InvertedFile& file = *upkeep.segments.inverted_file();
  const Query query(row, {});
  CellRanker ranker(file, upkeep.reader);
  ranker.aim(query, CellRanker::kNarrow);
  const std::optional<RankedCell> cell = ranker.nearest(0);
  require_sound(cell.has_value());
  const SetMember& base = file[file.base_of(file.regions()[cell->region]).rows.segment];
  const Centre centre = copy_centre(base, upkeep.reader);
  const Record record{
      base.read(upkeep.reader, kCentroidsSection) + cell->cell * Record::bytes(file.dims()),
      file.dims()};
  std::vector<float> centroid(file.dims());
  decode_codes(record.terms(), record.codes().data(), centre.values, centroid.data());
  upkeep.reader.release();
  return centroid;
}

void add_derived_queries(const Upkeep& upkeep, std::vector<TestQuery>& queries) {
  const size_t dims = queries.front().vector.size();
  std::vector<float> middle(dims);
  for (const TestQuery& row : queries) {
    for (size_t dim = 0; dim < dims; ++dim)
      middle[dim] += row.vector[dim] / static_cast<float>(queries.size());
  }
  auto any_row = [&queries, rows = queries.size(), draws = uint64_t{0}]() mutable {
    return Floats(queries[mix_bits(++draws) % rows].vector);
  };
  for (size_t i = 0; i < kMeanQueries; ++i) {
    std::vector<float> mean(dims);
    for (size_t part = 0; part < kRowsInAMean; ++part) {
      const Floats row = any_row();
      for (size_t dim = 0; dim < dims; ++dim) mean[dim] += row[dim] / kRowsInAMean;
    }
    queries.push_back({QuerySort::kMean, std::move(mean)});
  }
  for (size_t i = 0; i < kMixtureQueries; ++i) {
    std::vector<float> mixture(dims);
    for (size_t dim = 0; dim < dims; ++dim) mixture[dim] = any_row()[dim];
    queries.push_back({QuerySort::kMixture, std::move(mixture)});
  }
  for (size_t i = 0; i < kDetailQueries; ++i) {
    upkeep.work.pause();
    std::vector<float> detail(std::from_range, any_row());
    const std::vector<float> topic = centroid_near(upkeep, detail);
    for (size_t dim = 0; dim < dims; ++dim) detail[dim] -= kTopicShare * (topic[dim] - middle[dim]);
    queries.push_back({QuerySort::kDetail, std::move(detail)});
  }
}

size_t count_copies(std::span<const Candidate> nearest, const CellRanker& ranker) {
  const auto distance = [&ranker](const Candidate& row) { return ranker.distance_at(row.bound); };
  const double usual = distance(nearest[std::min<size_t>(nearest.size(), kShallowNeighbours) - 1]);
  return std::ranges::count_if(
      nearest, [&](const Candidate& row) { return distance(row) < kCopyDistance * usual; });
}

class Calibrator {
 public:
  Calibrator(const Upkeep& upkeep, Metric metric)
      : upkeep_(upkeep), file_(*upkeep.segments.inverted_file()), metric_(metric) {}

  void run(std::span<const TestQuery> tests, Calibration& calibration) {
    for (size_t first = 0; first < tests.size(); first += kQueriesInAPass)
      replay(tests.subspan(first, std::min(kQueriesInAPass, tests.size() - first)));
    fit_.fill(upkeep_.work, metric_, calibration);
    if (metric_ == Metric::kL2) judge_pruning(calibration);
  }

 private:
  void replay(std::span<const TestQuery> tests) {
    tests_ = tests;
    queries_.clear();
    selections_.clear();
    nearest_.clear();
    for (size_t i = 0; i < tests.size(); ++i) {
      queries_.emplace_back(tests[i].vector, QueryOptions{metric_});
      // A row finds itself too.
      selections_.push_back({1 + (i % kDeepShare == 0 ? kDeepNeighbours : kShallowNeighbours)});
      nearest_.emplace_back(selections_.back().count - 1);
    }
    find_neighbours();

    CellRanker ranker(file_, upkeep_.reader);
    for (size_t i = 0; i < tests.size(); ++i) {
      upkeep_.work.pause();
      const std::vector<Candidate> nearest = nearest_[i].take();
      if (nearest.empty() || !queries_[i].covered()) continue;
      ranker.aim(queries_[i], CellRanker::kWide);
      const bool is_row = tests[i].sort == QuerySort::kRow;
      const bool is_deep = i % kDeepShare == 0;
      fit_.add(ranker, neighbours_of(nearest, ranker), is_row ? count_copies(nearest, ranker) : 0,
               is_deep ? UINT32_MAX : kShallowDepth, tests[i].sort);
      if (metric_ == Metric::kL2 && is_deep && is_row) measure_pruning(nearest, ranker);
    }
  }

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
        if (std::pair(row.segment, row.slot) != tests_[i].own_row) nearest_[i].offer(row);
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

  std::vector<Neighbour> neighbours_of(std::span<const Candidate> nearest, CellRanker& ranker) {
    rank_of_.assign(file_.regions().size() * kBlockRows, UINT32_MAX);
    std::vector<Neighbour> neighbours;
    uint32_t ranked = 0;
    for (const Candidate& row : nearest) {
      const size_t wanted = cell_of(row);
      for (; rank_of_[wanted] == UINT32_MAX; ++ranked) {
        const std::optional<RankedCell> cell = ranker.nearest(ranked);
        require_sound(cell.has_value());
        rank_of_[size_t{cell->region} * kBlockRows + cell->cell] = ranked;
      }
      neighbours.push_back({row.bound, rank_of_[wanted]});
    }
    return neighbours;
  }

  void measure_pruning(std::span<const Candidate> nearest, CellRanker& ranker) {
    std::vector<RowRange> ranges;
    ranker.add_within(nearest[std::min<size_t>(nearest.size(), kShallowDepth) - 1].bound, ranges);
    for (const RowRange& range : ranges) unpruned_rows_ += range.rows();
    for (const RowRange& range : file_.in_cells()) offered_rows_ += range.rows();
  }

  void judge_pruning(Calibration& calibration) const {
    if (offered_rows_ == 0) return;
    const double share = unpruned_rows_ / offered_rows_;
    if (share >= kPrunedShare) return;
    calibration.prunes = 1;
    calibration.pruned_share = static_cast<float>(share);
  }

  const Upkeep& upkeep_;
  const InvertedFile& file_;
  Metric metric_;
  ThresholdFit fit_;
  std::span<const TestQuery> tests_;  // of one pass, as are the next three
  std::vector<Query> queries_;
  std::vector<Selection> selections_;
  std::vector<kernels::Selector<Candidate>> nearest_;
  std::vector<uint32_t> rank_of_;  // for each cell
  double unpruned_rows_ = 0;
  double offered_rows_ = 0;
};

}  // namespace

Calibration calibrate(const Upkeep& upkeep) {
  const InvertedFile& file = *upkeep.segments.inverted_file();
  std::vector<TestQuery> rows;
  sample_rows(
      upkeep, kRowQueries, is_held_out, [&rows](uint32_t segment, uint32_t slot, Floats vector) {
        rows.push_back({QuerySort::kRow, {std::from_range, vector}, std::pair(segment, slot)});
      });
  Calibration calibration{.dims = file.dims(), .had_alike_norms = file.has_alike_norms() ? 1U : 0U};
  if (rows.empty()) return calibration;
  calibration.rows = static_cast<float>(file.base_rows());
  add_derived_queries(upkeep, rows);
  Calibrator(upkeep, Metric::kL2).run(rows, calibration);
  for (size_t metric = 1; metric < Calibration::kMetrics; ++metric) {
    if (file.has_alike_norms()) {
      std::memcpy(calibration.settings[metric], calibration.settings[0],
                  sizeof calibration.settings[0]);
      calibration.prunes |= (calibration.prunes & 1) << metric;
    } else {
      Calibrator(upkeep, static_cast<Metric>(metric)).run(rows, calibration);
    }
  }
  return calibration;
}

}  // namespace akin
