#include "kernels/selftest/alignment_trial.h"

#include "kernels/reference/alignment.h"

namespace akin::kernels {
namespace {

Scoring make_scoring(const AlignmentTrial& trial, std::minstd_rand& random) {
  using enum Ends;
  const bool both = trial.ends == kLocal || trial.ends == kFreeBoth;
  Scoring scoring{.matrix = {},
                  .best_match = trial.largest_score,
                  .gap_open = trial.gap_open,
                  .gap_extend = trial.gap_extend,
                  .local = trial.ends == kLocal,
                  .free_query = both || trial.ends == kFreeQuery,
                  .free_target = both || trial.ends == kFreeTarget};
  std::uniform_int_distribution match((trial.largest_score + 1) / 2, trial.largest_score);
  std::uniform_int_distribution mismatch(-trial.largest_score, trial.largest_score / 4);
  for (uint32_t a = 0; a < kLetters; ++a) {
    for (uint32_t b = 0; b < kLetters; ++b) {
      const int score = a == b ? match(random) : mismatch(random);
      scoring.matrix[a][b] = static_cast<int8_t>(a == 0 || b == 0 ? INT8_MIN : score);
    }
  }
  return scoring;
}

/// The first target is laid out alone, and the rest are interleaved.
std::vector<int32_t> score_as_batches(Device& device, const AlignmentJob& job) {
  std::vector<uint16_t> lengths;
  for (const auto& target : job.targets) lengths.push_back(target.size());
  std::vector<DeviceBytes> memory;
  std::vector<Batch> batches;
  for (size_t first = 0; first < lengths.size(); first += batches.back().lengths.size()) {
    const uint32_t stride = first == 0 ? 1 : kBatchLanes;
    const size_t count = std::min<size_t>(stride, lengths.size() - first);
    std::vector<uint8_t> residues((lengths[first] + kBatchColumns) * stride + kBatchLanes);
    for (size_t lane = 0; lane < count; ++lane) {
      for (size_t i = 0; i < lengths[first + lane]; ++i) {
        residues[i * stride + lane] = job.targets[first + lane][i];
      }
    }
    memory.push_back(device.upload(std::as_bytes(std::span(residues))));
    batches.push_back({reinterpret_cast<const uint8_t*>(memory.back().get()), stride,
                       std::span(lengths).subspan(first, count)});
  }
  return device.score_batches(job.scoring, job.query, batches);
}

/// Every other pair is turned round, so that the queries differ too.
bool pairs_agree(Device& device, const AlignmentJob& job) {
  std::vector<uint8_t> residues = job.query;
  std::vector<Pair> pairs;
  std::vector<int32_t> expected;
  for (const auto& target : job.targets) {
    const auto at = static_cast<uint32_t>(residues.size());
    const auto rows = static_cast<uint32_t>(job.query.size());
    const auto columns = static_cast<uint32_t>(target.size());
    const bool turned = pairs.size() % 2 == 1;
    residues.insert(residues.end(), target.begin(), target.end());
    pairs.push_back(turned ? Pair{at, columns, 0, rows} : Pair{0, rows, at, columns});
    expected.push_back(turned ? reference::score(job.scoring, target, job.query)
                              : reference::score(job.scoring, job.query, target));
  }
  return device.score_pairs(job.scoring, residues, pairs) == expected;
}

/// In four pieces, so that some start from edges that are not the outer ones.
bool sweep_agrees(Device& device, const AlignmentJob& job) {
  const Residues target = job.targets.front();
  if (job.query.empty() || target.empty()) return true;
  const auto run = [&](size_t rows, size_t columns, auto sweep) {
    std::vector<Edge> top;
    std::vector<Edge> left;
    while (top.size() < target.size()) top.push_back(job.scoring.top(top.size() + 1));
    while (left.size() < job.query.size()) left.push_back(job.scoring.left(left.size() + 1));
    const Peak peak = sweep_in_pieces({job.query, target, 0, top, left}, rows, columns, sweep);
    return std::tuple(peak, top, left);
  };
  return run(job.query.size() * 7 / 8 + 1, target.size() * 3 / 4 + 1, [&](const Tile& tile) {
           return device.sweep(job.scoring, tile);
         }) == run(job.query.size(), target.size(), [&](const Tile& tile) {
           return reference::sweep(job.scoring, tile);
         });
}

}  // namespace

AlignmentJob::AlignmentJob(const AlignmentTrial& trial) : query(trial.query_length) {
  std::minstd_rand random(trial.seed + 1);
  scoring = make_scoring(trial, random);
  const auto letter = [&] { return static_cast<uint8_t>(1 + random() % trial.letters); };
  std::generate(query.begin(), query.end(), letter);

  std::vector<uint16_t> lengths = trial.target_lengths;
  std::ranges::sort(lengths, std::greater());
  for (const uint16_t length : lengths) {
    const bool related = !query.empty() && (targets.size() + trial.seed) % 2 == 0;
    std::vector<uint8_t>& target = targets.emplace_back();
    for (size_t at = random() % 8; target.size() < length; ++at) {
      const size_t change = random() % 200;
      if (change < 2) at += random() % 70;
      if (change == 2)
        target.resize(std::min<size_t>(length - 1, target.size() + random() % 70), letter());
      target.push_back(related && change > 20 ? query[at % query.size()] : letter());
    }
  }
}

bool agrees(Device& device, const AlignmentTrial& trial) {
  const AlignmentJob job(trial);
  std::vector<int32_t> expected;
  for (const auto& target : job.targets) {
    expected.push_back(reference::score(job.scoring, job.query, target));
  }
  return score_as_batches(device, job) == expected && pairs_agree(device, job) &&
         sweep_agrees(device, job);
}

}  // namespace akin::kernels
