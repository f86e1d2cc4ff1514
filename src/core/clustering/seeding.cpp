#include "src/core/clustering/seeding.h"

#include <numeric>
#include <queue>

#include "src/core/clustering/resident.h"

namespace akin {
namespace {

using kernels::kBlockRows;

/// Candidates for each seed, and for each round at least.
constexpr size_t kTrials = 6;
constexpr size_t kFewestCandidates = 10;
constexpr size_t kMaxRoundSeeds = 256;
constexpr uint32_t kLeafPoints = 32;

}  // namespace

Seeder::Seeder(ExecutionContext& work, const Points& points, const Coder* coder,
               kernels::ResidentKMeans* resident, std::span<const Drawn> sample)
    : work_(work), points_(points), coder_(coder), resident_(resident) {
  for (const Drawn& drawn : sample) {
    members_.push_back(drawn.point);
    weights_.push_back(drawn.weight);
  }
  if (resident != nullptr) {
    resident->set_sample(members_);
    return;
  }
  if (!points.has_few_dims()) {
    panel_ = coder->upload(work, points, members_);
    return;
  }
  // The members take the tree's order.
  std::vector<Drawn> by_point(sample.begin(), sample.end());
  std::ranges::sort(by_point, {}, &Drawn::point);
  members_ = tree_.emplace(work, points, std::move(members_), kLeafPoints).order();
  for (size_t i = 0; i < members_.size(); ++i) {
    weights_[i] = std::ranges::lower_bound(by_point, members_[i], {}, &Drawn::point)->weight;
  }
}

uint32_t Seeder::most_candidates(size_t k) {
  return std::max(kTrials * std::min(k / 4, kMaxRoundSeeds), kFewestCandidates);
}

Seeds Seeder::choose(size_t k, Random& random) {
  squares_.assign(members_.size(), INFINITY);
  std::vector<uint32_t> picked;
  while (picked.size() < k) {
    // Rounds shrink again at the end, so that no cluster is left for want of a candidate.
    const size_t chosen = picked.size();
    const size_t wanted =
        std::clamp<size_t>(std::min(chosen / 4, (k - chosen) / 2), 1, kMaxRoundSeeds);
    const std::vector<uint32_t> candidates =
        draw(random, chosen == 0 ? 1 : std::max(kTrials * wanted, kFewestCandidates), chosen == 0);
    pick(candidates,
         resident_ != nullptr ? capture_on_device(candidates)
         : tree_              ? capture_by_tree(candidates)
                              : capture_by_codes(candidates),
         wanted, picked);
  }
  Seeds seeds;
  for (const uint32_t point : picked) points_.append_place(point, seeds.centroids);
  seeds.inertia = std::inner_product(weights_.begin(), weights_.end(), squares_.begin(), 0.0);
  seeds.farthest_square = *std::ranges::max_element(squares_);
  return seeds;
}

std::vector<uint32_t> Seeder::draw(Random& random, size_t count, bool by_weight_alone) const {
  std::vector<double> totals(members_.size());
  double total = 0;
  for (size_t i = 0; i < totals.size(); ++i)
    totals[i] = total += weights_[i] * (by_weight_alone ? 1 : squares_[i]);
  std::vector<uint32_t> candidates(count);
  for (uint32_t& candidate : candidates) {
    candidate = std::ranges::lower_bound(totals, (1 - random.next()) * total) - totals.begin();
  }
  std::ranges::sort(candidates);
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
  return candidates;
}

std::vector<Seeder::Captures> Seeder::capture_by_tree(std::span<const uint32_t> candidates) const {
  const auto reaches = tree_->summarise<double>(
      work_, [this](uint32_t member) { return squares_[member]; },
      [](double a, double b) { return std::max(a, b); });
  std::vector<Captures> captures(candidates.size());
  work_.in_parallel(
      candidates.size(), grain_for(4 * members_.size()), [&](size_t first, size_t last) {
        for (size_t i = first; i < last; ++i) {
          Captures found;
          tree_->descend([&](uint32_t number) {
            if (tree_->least_gap(tree_->at(candidates[i]), tree_->box(number)) >= reaches[number])
              return false;
            const KdTree::Node& node = tree_->nodes()[number];
            for (uint32_t member = node.first; node.is_leaf() && member < node.last; ++member) {
              const double square = tree_->gap(candidates[i], member);
              if (square < squares_[member]) found.push_back({member, square});
            }
            return true;
          });
          captures[i] = std::move(found);
        }
      });
  return captures;
}

std::vector<Seeder::Captures> Seeder::capture_on_device(std::span<const uint32_t> candidates) {
  std::vector<uint32_t> points;
  for (const uint32_t candidate : candidates) points.push_back(members_[candidate]);
  std::vector<Captures> captures(candidates.size());
  in_tiles(work_, members_.size(), candidates.size(), points_.dims(), step_cost_,
           [&](size_t first, size_t last) {
             resident_->capture({points, squares_, first, last, captures}, work_.threads());
           });
  return captures;
}

std::vector<Seeder::Captures> Seeder::capture_by_codes(std::span<const uint32_t> candidates) const {
  const uint32_t dims = points_.dims();
  std::vector<std::byte> records;
  coder_->encode(
      work_, points_, candidates.size(), [&](size_t i) { return members_[candidates[i]]; },
      records);
  std::vector<float> places;
  for (const uint32_t candidate : candidates) points_.append_place(members_[candidate], places);

  std::vector<Captures> captures(candidates.size());
  work_.in_steps(
      kernels::blocks_for(panel_.rows), (candidates.size() + 256) * kBlockRows * (dims + 64),
      [&](size_t first, size_t last) {
        std::vector<uint32_t> blocks(last - first);
        std::iota(blocks.begin(), blocks.end(), first);
        std::vector<float> reaches(blocks.size() * kBlockRows);
        for (size_t member = first * kBlockRows;
             member < std::min(members_.size(), last * kBlockRows); ++member) {
          reaches[member - first * kBlockRows] = kernels::reach_of(squares_[member]);
        }
        std::vector<kernels::Contacts> contacts(blocks.size() * candidates.size());
        work_.device().find_contacts({dims, panel_.view(), blocks, reaches, 0, records, contacts});

        std::vector<std::vector<std::pair<uint32_t, Capture>>> found(blocks.size());
        work_.in_parallel(blocks.size(), grain_for(kBlockRows * dims), [&](size_t from, size_t to) {
          for (size_t i = from; i < to; ++i) {
            found[i] = confirm(
                blocks[i], std::span(contacts).subspan(i * candidates.size(), candidates.size()),
                places);
          }
        });
        for (const auto& of_block : found) {
          for (const auto& [candidate, capture] : of_block) captures[candidate].push_back(capture);
        }
      });
  return captures;
}

/// The captures among one block's contacts, member by member, so that each is read once.
std::vector<std::pair<uint32_t, Seeder::Capture>> Seeder::confirm(
    size_t block, std::span<const kernels::Contacts> contacts, Floats places) const {
  std::vector<std::pair<uint32_t, uint32_t>> pairs;
  for (uint32_t i = 0; i < contacts.size(); ++i) {
    for_each_row(contacts[i].possible, block,
                 [&](size_t member) { pairs.emplace_back(member, i); });
  }
  std::ranges::sort(pairs);
  std::vector<std::pair<uint32_t, Capture>> found;
  std::vector<float> buffer;
  for (auto pair = pairs.begin(); pair != pairs.end();) {
    const uint32_t member = pair->first;
    const auto end = std::find_if(pair, pairs.end(),
                                  [member](const auto& other) { return other.first != member; });
    if (end != pairs.end()) points_.prefetch(members_[end->first]);
    const Floats place = points_.place(members_[member], buffer);
    for (; pair != end; ++pair) {
      const double square =
          squared_gap(place, places.subspan(pair->second * place.size(), place.size()));
      if (square < squares_[member]) found.push_back({pair->second, {member, square}});
    }
  }
  return found;
}

/// A candidate's gain only falls as others are picked, so a stale one need not be recomputed
/// until it leads.
void Seeder::pick(std::span<const uint32_t> candidates, const std::vector<Captures>& captures,
                  size_t wanted, std::vector<uint32_t>& seeds) {
  const auto gain_of = [&](size_t i) {
    double gain = 0;
    for (const auto& [member, square] : captures[i])
      gain += weights_[member] * std::max(0.0, squares_[member] - square);
    return gain;
  };
  size_t total = 0;
  for (const Captures& found : captures) total += found.size();
  std::vector<std::pair<double, size_t>> gains(candidates.size());
  work_.in_parallel(gains.size(), grain_for(16 * total / gains.size()),
                    [&](size_t first, size_t last) {
                      for (size_t i = first; i < last; ++i) gains[i] = {gain_of(i), i};
                    });
  std::priority_queue queue(gains.begin(), gains.end());
  while (wanted > 0 && !queue.empty() && queue.top().first > 0) {
    const auto [stale, i] = queue.top();
    queue.pop();
    if (const double gain = gain_of(i); gain < stale) {
      queue.emplace(gain, i);
      continue;
    }
    for (const auto& [member, square] : captures[i])
      squares_[member] = std::min(squares_[member], square);
    seeds.push_back(members_[candidates[i]]);
    --wanted;
  }
}

}  // namespace akin
