#include "src/core/ivf/cell_ranker.h"

#include <algorithm>
#include <numeric>

#include "kernels/cpu/elements.h"
#include "kernels/cpu/scan/scan.h"
#include "kernels/cpu/sums.h"

namespace akin {
namespace {

using kernels::kBlockRows;

/// Cells are sorted in batches that start at what most searches take, and grow by this factor.
constexpr size_t kFirstSorted = 24;
constexpr size_t kSortedGrowth = 4;
/// So many cells are ranked for each that is sorted, since a near cell may be in a far region.
constexpr size_t kRankedPerSorted = 24;

/// Rows lie on a sphere if their norms differ by no more than halfvec's rounding, and have so many
/// dimensions that the one along the radius does not matter.
constexpr float kSphereNorms = 1.003F;
constexpr uint32_t kFewestSphereDims = 32;

bool is_beyond(float bound, float radius, float spread) {
  return bound > (radius + spread) * (1 + kernels::kRoundingSlack);
}

}  // namespace

void CellRanker::aim(const Query& query, Breadth breadth) {
  query_ = &query;
  breadth_ = breadth;
  const Floats values = query.values();
  probe_.clear();
  if (query.options().metric == Metric::kL2) {
    probe_.assign(values.begin(), values.end());
  } else if (file_->has_alike_norms() && query.norm() >= kernels::kMinCoveredNorm) {
    probe_.resize(values.size());
    kernels::cpu::scale(values.data(), values.size(), file_->greatest_norm() / query.norm(),
                        probe_.data());
  }
  probe_norm_ = static_cast<float>(l2_norm(probe_));
  rank_regions(is_euclidean() ? Query(probe_, {}) : query);
  open_.clear();
  cells_.clear();
  ranked_.clear();
  sorted_ = 0;
}

void CellRanker::rank_regions(const Query& ranking) {
  const uint32_t dims = file_->dims();
  const std::span ends = file_->centre_ends();
  terms_.resize(ends.size());
  codes_.resize(ends.size() * kernels::padded_dims(dims));
  region_bounds_.assign(file_->regions().size(), INFINITY);
  place_of_.assign(file_->regions().size(), kClosed);
  unopened_.clear();
  for (uint32_t centre = 0, first = 0; centre < ends.size(); first = ends[centre++]) {
    if (reader_->is_full()) reader_->release();
    const std::byte* values = nullptr;
    for (uint32_t i = first; i < ends[centre] && values == nullptr; ++i) {
      const uint32_t base = file_->base_of(file_->regions()[i]).rows.segment;
      values = (*file_)[base].read(*reader_, kCentreSection);
    }
    if (values == nullptr) continue;
    int8_t* codes = &codes_[centre * kernels::padded_dims(dims)];
    terms_[centre] = ranking.prepare({reinterpret_cast<const float*>(values), dims}, codes);
    kernels::cpu::bound_records(dims, file_->centroids().subspan(first, ends[centre] - first),
                                terms_[centre], codes, &region_bounds_[first]);
    for (uint32_t i = first; i < ends[centre]; ++i)
      unopened_.push_back(kernels::make_key(kernels::ordered_bits(region_bounds_[i]), i));
  }
  std::ranges::make_heap(unopened_, std::greater());
}

/// The centroid of a wide cell lies deep inside the sphere, and so seems near to any query. On
/// text, ranking by chords finds the same neighbours in a fifth to a quarter fewer rows. They also
/// make the stopping rule blind to a query's length, as its neighbours are.
float CellRanker::on_sphere(float distance, float norm) const {
  const double radius = file_->greatest_norm();
  if (!is_euclidean() || file_->dims() < kFewestSphereDims ||
      radius > kSphereNorms * file_->least_norm())
    return distance;
  const double gap = double{probe_norm_} - norm;
  const double square = (double{distance} * distance - gap * gap) / probe_norm_ / norm;
  return square > 0 ? static_cast<float>(radius * std::sqrt(std::min(square, 4.0))) : 0;
}

void CellRanker::open(uint32_t region) {
  const RegionEntry& entry = file_->regions()[region];
  const RegionRun& base = file_->base_of(entry);
  const SetMember& member = (*file_)[base.rows.segment];
  const Section centroids = member.head.section(kCentroidsSection);
  if (reader_->is_full()) reader_->release();
  const std::byte* bytes = reader_->read(member.number, base.pieces_offset,
                                         centroids.offset + centroids.bytes - base.pieces_offset);
  if (bytes == nullptr) return;

  const uint32_t dims = file_->dims();
  const uint32_t place = place_of_[region] = open_.size();
  OpenRegion& opened = open_.emplace_back();
  opened.region = region;
  std::array<const std::byte*, kBlockRows> records;
  for (uint32_t cell = 0; cell < base.pieces; ++cell) {
    records[cell] = bytes + (centroids.offset - base.pieces_offset) + cell * Record::bytes(dims);
    opened.pieces[cell] = reinterpret_cast<const Piece*>(bytes)[cell];
  }
  kernels::cpu::bound_records(dims, std::span(records).first(base.pieces), terms_[entry.centre],
                              &codes_[entry.centre * kernels::padded_dims(dims)],
                              opened.bounds.data());
  for (uint32_t cell = 0; cell < base.pieces; ++cell) {
    const float distance = on_sphere(opened.bounds[cell], Record{records[cell], dims}.terms().norm);
    cells_.push_back(kernels::make_key(kernels::ordered_bits(distance), place * kBlockRows + cell));
  }
}

bool CellRanker::rank_next() {
  const size_t rank = ranked_.size();
  if (rank == sorted_) {
    const size_t wanted = std::max(kFirstSorted, kSortedGrowth * sorted_);
    while (!unopened_.empty() &&
           cells_.size() < std::max<size_t>(breadth_, kRankedPerSorted * wanted)) {
      std::ranges::pop_heap(unopened_, std::greater());
      const uint32_t region = kernels::key_row(unopened_.back());
      unopened_.pop_back();
      if (place_of_[region] == kClosed) open(region);
    }
    if (rank == cells_.size()) return false;
    sorted_ = std::min(cells_.size(), wanted);
    std::partial_sort(cells_.begin() + static_cast<ptrdiff_t>(rank),
                      cells_.begin() + static_cast<ptrdiff_t>(sorted_), cells_.end());
  }
  const uint32_t number = kernels::key_row(cells_[rank]);
  const OpenRegion& opened = open_[number / kBlockRows];
  const uint32_t cell = number % kBlockRows;
  const uint32_t first_row = cell == 0 ? 0 : opened.pieces[cell - 1].end_row;
  require_sound(first_row < opened.pieces[cell].end_row);
  const RankedCell before = rank == 0 ? RankedCell() : ranked_.back();
  ranked_.push_back({opened.region, cell, kernels::key_bound(cells_[rank]),
                     before.rows_sum + opened.pieces[cell].end_row - first_row,
                     before.radius_sum + opened.pieces[cell].radius});
  return true;
}

size_t CellRanker::cells_for(uint64_t rows) {
  size_t cells = 0;
  while (rows_in(cells) < rows && nearest(cells)) ++cells;
  return cells;
}

/// Calls visit(piece, its rows).
template <class Visit>
void CellRanker::for_each_piece(const RegionRun& run, Visit visit) {
  if (reader_->is_full()) reader_->release();
  uint32_t first = run.rows.first;
  for (const Piece& piece : run.read_pieces(*file_, *reader_)) {
    require_sound(piece.cell < kBlockRows && piece.end_row > first &&
                  piece.end_row <= run.rows.last);
    visit(piece, RowRange{run.rows.segment, first, piece.end_row});
    first = piece.end_row;
  }
}

void CellRanker::add_cells(size_t first, size_t last, std::vector<CellRange>& ranges) {
  std::vector<uint32_t> ranks(last - first);
  std::ranges::iota(ranks, first);
  const auto region_of = [this](uint32_t rank) { return ranked_[rank].region; };
  std::ranges::sort(ranks, {}, region_of);
  for (auto rank = ranks.begin(); rank != ranks.end();) {
    const uint32_t region = region_of(*rank);
    const std::span runs = file_->runs_of(file_->regions()[region]);
    const auto& pieces = open_[place_of_[region]].pieces;
    uint64_t wanted = 0;
    std::array<uint32_t, kBlockRows> rank_of;
    for (; rank != ranks.end() && region_of(*rank) == region; ++rank) {
      const uint32_t cell = ranked_[*rank].cell;
      wanted |= uint64_t{1} << cell;
      rank_of[cell] = *rank;
      require_sound(pieces[cell].end_row <= runs.front().rows.last);
      ranges.push_back({{runs.front().rows.segment, cell == 0 ? 0U : pieces[cell - 1].end_row,
                         pieces[cell].end_row},
                        *rank});
    }
    for (const RegionRun& run : runs.subspan(1)) {
      for_each_piece(run, [&](const Piece& piece, const RowRange& rows) {
        if ((wanted >> piece.cell & 1) != 0) ranges.push_back({rows, rank_of[piece.cell]});
      });
    }
  }
}

double CellRanker::distance_at(float bound) const {
  if (is_euclidean()) return on_sphere(radius_for(bound), file_->greatest_norm());
  return traits_of(query_->options().metric).needs_norms ? std::sqrt(std::max(0.0, 2 + 2.0 * bound))
                                                         : 0;
}

void CellRanker::add_within(float radius, std::vector<RowRange>& ranges) {
  for (uint32_t region = 0; region < place_of_.size(); ++region) {
    const RegionEntry& entry = file_->regions()[region];
    const float bound = region_bounds_[region];
    if (bound == INFINITY || is_beyond(bound, radius, entry.radius)) continue;
    if (place_of_[region] == kClosed) open(region);
    if (place_of_[region] == kClosed) continue;
    const auto& bounds = open_[place_of_[region]].bounds;
    const auto add_if_near = [&](const Piece& piece, const RowRange& rows) {
      if (!is_beyond(bounds[piece.cell], radius, piece.radius)) append_range(ranges, rows);
    };
    for (const RegionRun& run : file_->runs_of(entry)) {
      if (!is_beyond(bound, radius, run.radius)) for_each_piece(run, add_if_near);
    }
  }
}

float CellRanker::radius_for(float limit) const {
  const double slack = 2 * query_->slack();
  if (query_->options().metric == Metric::kL2)
    return static_cast<float>(limit * (1 + slack) + 1e-15);

  // |p - x|^2 = |p|^2 + |x|^2 - 2 p.x, which is greatest at one end of the range of norms.
  const double length = file_->greatest_norm();
  double square = 0;
  for (const double norm : {file_->least_norm() * (1 - slack), length * (1 + slack)}) {
    const double negated_product = query_->options().metric == Metric::kCosine
                                       ? limit * length * norm
                                       : limit * length / query_->norm();
    square = std::max(
        square, length * length + norm * norm + 2 * negated_product + 4 * slack * length * length);
  }
  return static_cast<float>(std::sqrt(square) + slack * length);
}

}  // namespace akin
