#include "src/core/clustering/codebook.h"

#include <algorithm>
#include <cassert>
#include <mutex>
#include <numeric>

#include "kernels/cpu/cluster/nearest_two.h"
#include "kernels/cpu/sums.h"

namespace akin {
namespace {

using kernels::kSquareUnderflow;
using kernels::RowMask;
using kernels::Shortlist;
using kernels::cpu::NearestTwo;

/// A square that overflowed is at least this.
constexpr float kLargestSquare = 1e37F;
constexpr size_t kMaxStepMasks = size_t{1} << 21;

/// Bounds on a distance, from its square as float32 sums give it.
class Roots {
 public:
  explicit Roots(uint32_t dims)
      : slack_(0x1p-24F *
               static_cast<float>(kernels::groups_for(dims, kernels::kPartialSums) + 16)) {}

  float low(float square) const {
    // Written with selects, which are vectorised.
    const float capped = square < kLargestSquare ? square : kLargestSquare;
    const float above = capped > kSquareUnderflow ? capped - kSquareUnderflow : 0;
    return std::sqrt(above) * (1 - slack_);
  }
  Shortlist of(const Shortlist& squares) const {
    return {low(squares.floor), high(squares.ceiling), low(squares.rest)};
  }
  float high(float square) const { return std::sqrt(square + kSquareUnderflow) * (1 + slack_); }

 private:
  float slack_;
};

float float32_square(Floats a, Floats b) {
  return static_cast<float>(
      kernels::cpu::float32_sums().squared_difference(a.data(), b.data(), a.size()));
}

std::vector<float> unit_vectors(ExecutionContext& work, Floats vectors, uint32_t dims) {
  constexpr size_t kValueCost = 256;  // in int8 multiplications, which are that much quicker
  std::vector<float> values = work.copy_of(vectors);
  work.in_steps(values.size() / dims, kValueCost * dims, [&](size_t first, size_t last) {
    work.device().normalise(dims, std::span(values).subspan(first * dims, (last - first) * dims));
  });
  return values;
}

}  // namespace

/// The picks that only a comparison with every centroid can settle.
struct Codebook::Undecided {
  std::mutex mutex;
  std::vector<uint32_t> picks;
};

/// Turns shortlists of distances, not of their squares, into standings, on one thread.
class Codebook::Judge {
 public:
  Judge(const Codebook& book, const Batch& batch, const Selection& rivals)
      : book_(book),
        batch_(batch),
        partial_(&rivals != &book.all_),
        roots_(batch.points.dims()),
        fuzz_(batch.points.fuzz()) {}

  /// Whether the shortlist alone settles the standing. `only` is its candidate, if it has just one.
  bool settle_by_bounds(uint32_t pick, const Shortlist& list, uint32_t only) const {
    Standing& standing = batch_.standings[pick];
    if (partial_ && standing.upper + fuzz_ < list.floor) {
      standing.lower = std::min(standing.lower, list.floor);
      return true;
    }
    if (only == kNoLabel || (partial_ && only != standing.label)) return false;
    return accept(standing, {only, list.ceiling, INFINITY}, list);
  }

  void settle(uint32_t pick, const Shortlist& list, std::vector<uint32_t>& candidates,
              Undecided& undecided) {
    Standing& standing = batch_.standings[pick];
    if (partial_ && !std::ranges::binary_search(candidates, standing.label)) {
      candidates.insert(std::ranges::lower_bound(candidates, standing.label), standing.label);
    }
    if (!accept(standing, nearest(batch_.first + pick, candidates), list)) {
      const std::lock_guard lock(undecided.mutex);
      undecided.picks.push_back(pick);
    }
  }

  void compare_with_all(uint32_t pick) {
    batch_.standings[pick] = nearest(batch_.first + pick, book_.all_.labels);
  }

 private:
  /// False unless the best candidate surely beats the rest of the shortlist's rows.
  bool accept(Standing& standing, const Standing& best, const Shortlist& list) const {
    if (!(best.upper + fuzz_ < list.rest)) return false;
    standing = {best.label, best.upper,
                std::min({best.lower, list.rest, partial_ ? standing.lower : INFINITY})};
    return true;
  }

  Standing nearest(size_t point, std::span<const uint32_t> labels) {
    const Floats place = batch_.points.place(point, buffer_);
    squares_.clear();
    for (const uint32_t label : labels)
      squares_.push_back(float32_square(place, book_.place(label)));
    size_t best = std::ranges::min_element(squares_) - squares_.begin();
    const auto standing_of = [&](size_t winner) {
      float second = INFINITY;
      for (size_t i = 0; i < labels.size(); ++i)
        second = i == winner ? second : std::min(second, squares_[i]);
      return Standing{labels[winner], roots_.high(squares_[winner]), roots_.low(second)};
    };
    const Standing likely = standing_of(best);
    if (likely.upper + fuzz_ < likely.lower) return likely;

    double least = INFINITY;
    for (size_t i = 0; i < labels.size(); ++i) {
      if (roots_.low(squares_[i]) > likely.upper + fuzz_) continue;
      const double exact = distance(book_.metric_, batch_.points[point],
                                    book_.values().subspan(labels[i] * place.size(), place.size()));
      if (exact < least) best = i;
      least = std::min(least, exact);
    }
    return standing_of(best);
  }

  const Codebook& book_;
  const Batch& batch_;
  bool partial_;
  Roots roots_;
  float fuzz_;
  std::vector<float> buffer_;
  std::vector<float> squares_;
};

Codebook::Codebook(ExecutionContext& work, std::vector<float> centroids, uint32_t dims,
                   Metric metric, const Coder* coder)
    : work_(work),
      metric_(metric),
      values_(std::move(centroids)),
      unit_vectors_(metric == Metric::kCosine ? unit_vectors(work, values_, dims)
                                              : std::vector<float>()),
      places_(work, metric == Metric::kCosine ? unit_vectors_ : values_, dims, Metric::kL2),
      coder_(coder != nullptr || places_.has_few_dims() ? coder : &own_coder_.emplace(places_)) {
  std::vector<uint32_t> labels(size());
  std::iota(labels.begin(), labels.end(), 0);
  all_ = select(std::move(labels));
}

uint64_t Codebook::working_bytes(uint64_t k, uint32_t dims, uint64_t points, size_t threads) {
  constexpr uint64_t kValueBytes = 16;    // the job's copy, this one, its unit vector and its codes
  constexpr uint64_t kCentreRows = 1024;  // the coder's sample, while its vector grows
  constexpr uint64_t kThreadBytes = 128;  // the bounds of a group of points against one centroid
  constexpr uint64_t kPickBytes = 48;  // its place in lists of picks and moves, and its shortlist
  const uint64_t batch = std::min<uint64_t>(points, points_in_a_batch(dims));
  const uint64_t plain = k * (kValueBytes * dims + kThreadBytes * threads) + batch * kPickBytes +
                         points * (sizeof(Standing) + sizeof(uint32_t));
  if (has_few_dims(dims)) return plain;
  const uint64_t masks = std::min<uint64_t>(kMaxStepMasks, batch * kernels::blocks_for(k));
  // The records are on the host, and on the device.
  return plain + 2 * batch * kernels::point_bytes(dims) + masks * sizeof(RowMask) +
         std::min(kCentreRows, k + points) * dims * sizeof(float);
}

Codebook::Selection Codebook::select(std::vector<uint32_t> labels) const {
  assert(!labels.empty() && std::ranges::is_sorted(labels) && labels.back() < size());
  Selection selection;
  if (places_.has_few_dims()) {
    for (const uint32_t label : labels) {
      selection.places.insert(selection.places.end(), place(label).begin(), place(label).end());
    }
  } else {
    selection.panel = coder_->upload(work_, places_, labels);
  }
  selection.labels = std::move(labels);
  return selection;
}

float Codebook::upper_bound(Floats place, uint32_t label) const {
  return Roots(place.size()).high(float32_square(place, places_[label]));
}

void Codebook::classify(const Batch& batch, std::span<const uint32_t> picks,
                        const Selection& rivals) const {
  Undecided undecided;
  if (places_.has_few_dims()) {
    classify_by_lanes(batch, picks, rivals, undecided);
  } else {
    const size_t most = kMaxStepMasks / kernels::blocks_for(rivals.panel.rows) + 1;
    const auto step = [&](size_t first, size_t last) {
      for (; first < last; first += most)
        classify_by_codes(batch, picks.subspan(first, std::min(most, last - first)), rivals,
                          undecided);
    };
    work_.in_steps(picks.size(), (rivals.labels.size() + 256) * (places_.dims() + 64), step);
  }
  // Each of these takes as long as hundreds of the others, so they have ranges of their own.
  work_.in_parallel(undecided.picks.size(), grain_for(size() * (places_.dims() + 64)),
                    [&](size_t first, size_t last) {
                      Judge judge(*this, batch, rivals);
                      for (size_t i = first; i < last; ++i)
                        judge.compare_with_all(undecided.picks[i]);
                    });
}

void Codebook::classify_by_lanes(const Batch& batch, std::span<const uint32_t> picks,
                                 const Selection& rivals, Undecided& undecided) const {
  const uint32_t dims = places_.dims();
  const size_t grain = NearestTwo::kPoints * grain_for(4 * size() + 1024);
  work_.in_parallel(picks.size(), grain, [&](size_t first, size_t last) {
    Judge judge(*this, batch, rivals);
    std::vector<uint32_t> candidates;
    const Roots roots(dims);
    NearestTwo lanes;
    for (uint32_t dim = 0; dim < dims; ++dim) std::ranges::fill(lanes.values[dim], 0);
    for (; first < last; first += NearestTwo::kPoints) {
      const auto group = picks.subspan(first, std::min(NearestTwo::kPoints, last - first));
      for (uint32_t dim = 0; dim < dims; ++dim) {
        for (size_t i = 0; i < group.size(); ++i) {
          lanes.values[dim][i] = batch.points.coordinate(batch.first + group[i], dim);
        }
      }
      kernels::cpu::find_nearest_two(dims, rivals.places, group.size(), lanes);
      float floors[NearestTwo::kPoints];
      for (size_t i = 0; i < group.size(); ++i) {  // apart, so that the roots are vectorised
        floors[i] = roots.low(lanes.first[i]);
        lanes.first[i] = roots.high(lanes.first[i]);
        lanes.second[i] = roots.low(lanes.second[i]);
      }
      for (size_t i = 0; i < group.size(); ++i) {
        const Shortlist list{floors[i], lanes.first[i], lanes.second[i]};
        const uint32_t label = rivals.labels[lanes.nearest[i]];
        if (judge.settle_by_bounds(group[i], list, label)) continue;
        candidates.assign(1, label);
        judge.settle(group[i], list, candidates, undecided);
      }
    }
  });
}

void Codebook::classify_by_codes(const Batch& batch, std::span<const uint32_t> picks,
                                 const Selection& rivals, Undecided& undecided) const {
  const size_t blocks = kernels::blocks_for(rivals.panel.rows);
  std::vector<Shortlist> lists(picks.size());
  std::vector<RowMask> masks(picks.size() * blocks);
  work_.device().shortlist(
      {places_.dims(), rivals.panel.view(), batch.records, picks, lists, masks});

  work_.in_parallel(
      picks.size(), grain_for(places_.dims() + size() * places_.dims() / 256),
      [&](size_t first, size_t last) {
        Judge judge(*this, batch, rivals);
        std::vector<uint32_t> candidates;
        const auto list_candidates = [&](size_t i) {
          candidates.clear();
          for (size_t block = 0; block < blocks; ++block) {
            for_each_row(masks[i * blocks + block], block,
                         [&](size_t row) { candidates.push_back(rivals.labels[row]); });
          }
        };
        std::vector<size_t> open;
        for (size_t i = first; i < last; ++i) {
          list_candidates(i);
          const uint32_t only = candidates.size() == 1 ? candidates.front() : kNoLabel;
          lists[i] = Roots(places_.dims()).of(lists[i]);
          if (!judge.settle_by_bounds(picks[i], lists[i], only)) open.push_back(i);
        }
        for (size_t j = 0; j < open.size(); ++j) {
          if (j + 1 < open.size()) batch.points.prefetch(batch.first + picks[open[j + 1]]);
          list_candidates(open[j]);
          judge.settle(picks[open[j]], lists[open[j]], candidates, undecided);
        }
      });
}

std::vector<Standing> Codebook::rank(const Points& points) const {
  const size_t most = points_in_a_batch(points.dims());
  std::vector<Standing> standings = work_.filled<Standing>(points.size());
  std::vector<std::byte> records;
  for (size_t first = 0; first < points.size(); first += most) {
    std::vector<uint32_t> picks(std::min(most, points.size() - first));
    std::iota(picks.begin(), picks.end(), 0);
    kernels::DeviceBytes placed;
    if (!points.has_few_dims()) {
      coder_->encode(work_, points, picks.size(), [first](size_t i) { return first + i; }, records);
      placed = work_.device().upload(records);
    }
    classify({points, first, placed.get(), std::span(standings).subspan(first)}, picks, all_);
  }
  return standings;
}

std::vector<uint32_t> Codebook::label(const Points& points) const {
  const std::vector<Standing> standings = rank(points);
  std::vector<uint32_t> labels;
  labels.reserve(points.size());
  work_.for_each(points.size(), [&](size_t i) { labels.push_back(standings[i].label); });
  return labels;
}

std::vector<float> Codebook::gaps() const {
  std::vector<float> gaps;
  for (const Standing& own : rank(places_))
    gaps.push_back(own.label == gaps.size() ? own.lower : 0);
  return gaps;
}

}  // namespace akin
