#include "src/core/clustering/assigner.h"

#include <algorithm>
#include <cassert>
#include <numeric>

namespace akin {
namespace {

/// Rounds a bound outwards.
constexpr float kWider = 1 + 0x1p-22F;
constexpr float kNarrower = 1 - 0x1p-22F;
/// With fewer centroids, comparing a point with all costs little more than reading it.
constexpr size_t kManyCentroids = 512;

struct Move {
  uint32_t point;
  uint32_t from;
  uint32_t to;
};

}  // namespace

/// How far the centroids moved, at most.
struct Assigner::Drift {
  struct Cluster {
    float shift;
    float of_the_others;
    float gap;  ///< from its centroid to the next, at least
  };

  std::vector<Cluster> clusters;
  std::vector<uint32_t> movers;  ///< none if it would not pay to tell them from the rest
  float of_the_rest = 0;
};

Assigner::Assigner(ExecutionContext& work, const Points& points, const Coder* coder)
    : work_(work),
      points_(points),
      coder_(coder),
      batch_points_(points_in_a_batch(points.dims())),
      standings_(work.filled<Standing>(points.size())),
      counted_(work.filled(points.size(), kNoLabel)),
      resident_(kernels::groups_for(points.size(), batch_points_)) {}

Assigner::Drift Assigner::drift_from(const Codebook& before) const {
  const size_t k = book_->size();
  std::vector<float> shifts;
  for (size_t label = 0; label < k; ++label) {
    const auto values_of = [&](const Codebook& book) {
      return book.values().subspan(label * points_.dims(), points_.dims());
    };
    const bool still = std::ranges::equal(values_of(before), values_of(*book_));
    shifts.push_back(still ? 0 : book_->upper_bound(before.place(label), label));
  }
  std::vector<float> sorted = shifts;
  std::ranges::sort(sorted, std::greater());
  sorted.push_back(0);
  // In many dimensions, points are seldom so much nearer to their centroid than the next one is.
  const std::vector<float> gaps = points_.has_few_dims() ? book_->gaps() : std::vector<float>(k);
  Drift drift;
  for (size_t label = 0; label < k; ++label) {
    drift.clusters.push_back(
        {shifts[label], sorted[shifts[label] == sorted[0] ? 1 : 0], gaps[label]});
  }
  if (k < (points_.has_few_dims() ? 64 : 256)) return drift;

  drift.of_the_rest = sorted[k * 3 / 4] == 0 ? 0 : sorted[k / 4];
  for (uint32_t label = 0; label < k; ++label) {
    if (shifts[label] > drift.of_the_rest) drift.movers.push_back(label);
  }
  return drift;
}

/// Makes the bounds hold for the centroids as they now are, and picks the points that they no
/// longer settle.
Assigner::Picks Assigner::loosen_bounds(size_t first, size_t count, const Drift& drift) {
  const bool tightens = book_->size() >= kManyCentroids;
  const size_t grain = grain_for(tightens ? points_.dims() : 0);
  const float fuzz = points_.fuzz();
  std::vector<Picks> parts(kernels::groups_for(count, grain));
  work_.in_parallel(count, grain, [&](size_t from, size_t to) {
    // The first pass has no branch, since which points it settles cannot be predicted.
    std::vector<uint32_t> open(to - from);
    size_t opened = 0;
    Standing* __restrict standings = &standings_[first];
    for (size_t i = from; i < to; ++i) {
      Standing& standing = standings[i];
      const Drift::Cluster& cluster = drift.clusters[standing.label];
      const float upper = (standing.upper + cluster.shift) * kWider;
      const float lower =
          std::max(standing.lower - cluster.of_the_others, cluster.gap - upper) * kNarrower;
      const bool settled = upper + fuzz < lower;
      const float bounds[] = {standing.lower, lower};
      standing.upper = upper;
      standing.lower = bounds[settled ? 1 : 0];
      open[opened] = i;
      opened += settled ? 0 : 1;
    }
    open.resize(opened);

    Picks& picks = parts[from / grain];
    if (!tightens && drift.movers.empty()) {
      picks.against_all = std::move(open);
      return;
    }
    std::vector<float> buffer;
    picks.against_all.resize(opened);
    picks.against_movers.resize(opened);
    size_t counts[2] = {};
    for (const uint32_t i : open) {
      Standing& standing = standings[i];
      const Drift::Cluster& cluster = drift.clusters[standing.label];
      if (tightens && cluster.shift > 0)
        standing.upper = book_->upper_bound(points_.place(first + i, buffer), standing.label);
      standing.lower = (standing.lower - drift.of_the_rest) * kNarrower;
      // A centroid that stayed still beats the others that did, whatever the bounds say.
      const bool beats_the_rest =
          (standing.upper + fuzz < standing.lower) | (cluster.shift + drift.of_the_rest == 0);
      picks.against_all[counts[0]] = picks.against_movers[counts[1]] = i;
      ++counts[beats_the_rest && !drift.movers.empty() ? 1 : 0];
    }
    picks.against_all.resize(counts[0]);
    picks.against_movers.resize(counts[1]);
  });

  Picks picks;
  for (const auto list : {&Picks::against_all, &Picks::against_movers}) {
    for (const Picks& part : parts)
      (picks.*list).insert((picks.*list).end(), (part.*list).begin(), (part.*list).end());
  }
  return picks;
}

const std::byte* Assigner::records_of(size_t batch, size_t count) {
  if (points_.has_few_dims()) return nullptr;
  if (resident_[batch]) return resident_[batch].get();
  coder_->encode(
      work_, points_, count, [first = batch * batch_points_](size_t i) { return first + i; },
      records_);
  streamed_.reset();
  kernels::DeviceBytes& placed = work_.claim(records_.size()) ? resident_[batch] : streamed_;
  placed = work_.device().upload(records_);
  return placed.get();
}

/// Each task keeps the sums of its own share of the clusters.
size_t Assigner::count_moves(size_t first, const Picks& picks) {
  std::vector<Move> moves;
  for (const auto* list : {&picks.against_all, &picks.against_movers}) {
    for (const uint32_t pick : *list) {
      const auto point = static_cast<uint32_t>(first + pick);
      const uint32_t label = standings_[point].label;
      if (label != counted_[point])
        moves.push_back({point, std::exchange(counted_[point], label), label});
    }
  }
  const size_t shares =
      std::min(moves.size() / grain_for(4 * points_.dims()) + 1, work_.threads().size());
  work_.in_parallel(shares, 1, [&](size_t share, size_t /*last*/) {
    const size_t low = sums_.size() * share / shares;
    const size_t width = sums_.size() * (share + 1) / shares - low;
    std::vector<float> place;
    std::vector<float> buffer;
    std::vector<Move> own;
    std::ranges::copy_if(moves, std::back_inserter(own), [&](const Move& move) {
      return move.from - low < width || move.to - low < width;
    });
    for (const Move& move : own) {
      if (&move != &own.back()) points_.prefetch((&move + 1)->point);
      if (move.from - low < width)
        sums_[move.from].add(points_.place(move.point, place), -1, buffer);
      if (move.to - low < width) sums_[move.to].add(points_.place(move.point, place), 1, buffer);
    }
  });
  return moves.size();
}

size_t Assigner::assign() {
  assert(!book_ || centroids_.size() == book_->values().size());
  auto before =
      std::exchange(book_, std::make_unique<Codebook>(work_, work_.copy_of(centroids_),
                                                      points_.dims(), points_.metric(), coder_));
  const std::optional<Drift> drift = before ? std::optional(drift_from(*before)) : std::nullopt;
  before.reset();
  Codebook::Selection movers;
  if (drift && !drift->movers.empty()) movers = book_->select(drift->movers);
  sums_.resize(book_->size());

  size_t moves = 0;
  for (size_t first = 0; first < points_.size(); first += batch_points_) {
    const size_t count = std::min(batch_points_, points_.size() - first);
    Picks picks;
    if (drift) {
      picks = loosen_bounds(first, count, *drift);
    } else {
      picks.against_all.resize(count);
      std::iota(picks.against_all.begin(), picks.against_all.end(), 0);
    }
    if (picks.against_all.empty() && picks.against_movers.empty()) continue;
    const Codebook::Batch batch{points_, first, records_of(first / batch_points_, count),
                                std::span(standings_).subspan(first, count)};
    book_->classify(batch, picks.against_all, book_->all());
    if (!picks.against_movers.empty()) book_->classify(batch, picks.against_movers, movers);
    moves += count_moves(first, picks);
  }
  assert(std::ranges::equal(counted_, standings_, {}, {}, &Standing::label));
  return moves;
}

const kernels::Means& Assigner::update() {
  const size_t dims = points_.dims();
  const size_t k = sums_.size();
  const auto of = [dims](Floats values, size_t label) {
    return values.subspan(label * dims, dims);
  };
  means_ = {std::vector<uint32_t>(k), std::vector<double>(k), std::vector<double>(k)};
  work_.in_parallel(k, grain_for(4 * dims), [&](size_t first, size_t last) {
    std::vector<double> total(dims);
    for (size_t label = first; label < last; ++label) {
      sums_[label].total(total);
      set_mean(total, static_cast<double>(sums_[label].count), points_.metric(),
               &centroids_[label * dims]);
      means_.sizes[label] = sums_[label].count;
      means_.squared_shifts[label] = squared_gap(of(book_->values(), label), of(centroids_, label));
    }
  });
  work_.in_parallel(k, grain_for(dims), [&](size_t first, size_t last) {
    for (size_t label = first; label < last; ++label) {
      means_.squared_gaps[label] =
          squared_gap(of(centroids_, label), of(centroids_, (label + 1) % k));
    }
  });
  return means_;
}

std::vector<Drawn> Assigner::farthest(size_t count, double square) {
  return find_farthest(work_, points_, count, square, [&](size_t i, std::vector<float>& buffer) {
    const Standing& standing = standings_[i];
    if (double{standing.upper} * standing.upper < square) return 0.0;
    return squared_gap(points_.place(i, buffer), book_->place(standing.label));
  });
}

}  // namespace akin
