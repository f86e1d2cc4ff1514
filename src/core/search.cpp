#include "src/core/search.h"

#include <algorithm>
#include <cassert>

#include "kernels/stopwatch.h"
#include "src/core/dense/block_scan.h"
#include "src/core/dense/vector_search.h"
#include "src/core/sequence/sequence_segment.h"

namespace akin {
namespace {

/// One thread takes a tenth of a second or more for so many cells of one pair.
constexpr uint64_t kMaxPairCells = uint64_t{1} << 30;
/// Up to this length, the slowest kernel scores the largest batch in a few tenths of a second.
constexpr size_t kMaxShortQuery = 1024;
/// SIMD within a pair takes about so many times as long for each cell as SIMD across targets.
constexpr uint64_t kPairSlowdown = 4;

/// For each target, the best of the strands' scores.
std::vector<int32_t> score_strands(kernels::Device& device, std::span<const Strand> strands,
                                   std::span<const kernels::Batch> batches) {
  std::vector<int32_t> best =
      device.score_batches(strands.front().scoring, strands.front().residues, batches);
  for (const Strand& strand : strands.subspan(1)) {
    std::ranges::transform(best, device.score_batches(strand.scoring, strand.residues, batches),
                           best.begin(), std::ranges::max);
  }
  return best;
}

std::vector<Candidate> search_sequences(kernels::Device& device,
                                        std::span<const PlacedSegment> segments,
                                        const Search& search, SearchResults& totals) {
  const Share& share = search.share;
  assert(share.number < share.count && share.width > 0);
  const uint64_t query_length = search.strands.front().residues.size();
  std::vector<Candidate> candidates;
  std::vector<kernels::Batch> batches;
  std::vector<std::pair<uint32_t, uint32_t>> starts;  // each one's segment and first slot
  for (uint32_t segment = 0; segment < segments.size(); ++segment) {
    uint32_t slot = 0;
    uint32_t turn = 0;
    for (const kernels::Batch& batch : batches_of(segments[segment])) {
      const uint32_t lanes = batch.lengths.size();
      const bool in_share = turn / share.width % share.count == share.number;
      if (in_share && query_length * batch.lengths.front() > kMaxPairCells) {
        assert(lanes == 1);
        candidates.push_back({-INFINITY, segment, slot});
      } else if (in_share) {
        batches.push_back(batch);
        starts.emplace_back(segment, slot);
        totals.rows += lanes;
        totals.bytes += search.cells_per_residue() * lanes * batch.lengths.front();
      }
      turn += share.counts_targets ? lanes : 1;
      slot += lanes;
    }
    assert(slot == segments[segment].header().rows);
  }

  const std::vector<int32_t> scores = score_strands(device, search.strands, batches);
  const size_t count = search.selection.count;
  float limit = search.selection.limit;
  const auto keep_best = [&] {
    std::nth_element(candidates.begin(), candidates.begin() + static_cast<ptrdiff_t>(count),
                     candidates.end());
    limit = candidates[count].bound;
    candidates.resize(count);
  };
  const int32_t* score = scores.data();
  for (size_t i = 0; i < batches.size(); ++i) {
    const auto [segment, slot] = starts[i];
    for (uint32_t lane = 0; lane < batches[i].lengths.size(); ++lane) {
      const auto bound = static_cast<float>(-*score++);
      if (bound <= limit) candidates.push_back({bound, segment, slot + lane});
    }
    if (candidates.size() > 2 * count) keep_best();
  }
  assert(score == scores.data() + scores.size());
  if (candidates.size() > count) keep_best();
  return candidates;
}

}  // namespace

bool Search::has_long_query() const {
  return !strands.empty() && strands.front().residues.size() > kMaxShortQuery;
}

uint64_t Search::cost_of(uint64_t bytes, uint32_t rows) const {
  const Scoring& scoring = strands.front().scoring;
  const uint64_t query_length = strands.front().residues.size();
  const uint64_t length = bytes / rows;  // only the mean is known here
  const bool by_pairs = length > kMaxInterleavedLength ||
                        !(scoring.local || scoring.fits_16_bits(query_length, length));
  return bytes * cells_per_residue() * (by_pairs ? kPairSlowdown : 1);
}

bool Search::covers(const Search& other) const {
  return vector == other.vector && strands == other.strands &&
         selection.limit >= other.selection.limit;
}

kernels::DeviceBytes upload_blocks(kernels::Device& device, Bytes segment) {
  const PlacedSegment view = view_segment(segment);
  kernels::DeviceBytes blocks = device.upload(segment.subspan(view.prefix.size()));
  if (view.header().shape != kSequenceShape) arrange_for_scans(device, view.header(), blocks.get());
  return blocks;
}

SearchResults search(kernels::Device& device, std::span<const PlacedSegment> segments,
                     std::span<const Search* const> searches, CellUse cell_use) {
  assert(!segments.empty() && !searches.empty());
  const Shape shape = searches.front()->shape();
  for (const Search* search : searches) check_same_dims(shape.dims, search->shape().dims);
  for (const PlacedSegment& segment : segments)
    check_same_dims(shape.dims, segment.header().shape.dims);

  const kernels::Stopwatch stopwatch;
  SearchResults results;
  if (shape == kSequenceShape) {
    for (const Search* search : searches)
      results.candidates.push_back(search_sequences(device, segments, *search, results));
  } else {
    results = search_vectors(device, segments, searches, cell_use);
  }
  assert(results.candidates.size() == searches.size());
  results.ms = stopwatch.ms();
  return results;
}

}  // namespace akin
