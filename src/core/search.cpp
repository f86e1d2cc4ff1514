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

std::vector<Candidate> search_sequences(kernels::Device& device,
                                        std::span<const PlacedSegment> segments,
                                        const Search& search, SearchResults& totals) {
  const Share& share = search.share;
  assert(share.number < share.count && share.width > 0);
  const uint64_t query_length = search.strands.front().residues.size();
  std::vector<kernels::Batch> batches;
  std::vector<Candidate> candidates;
  std::vector<Candidate> unscored;
  for (uint32_t segment = 0; segment < segments.size(); ++segment) {
    uint32_t slot = 0;
    uint32_t turn = 0;
    for (const kernels::Batch& batch : batches_of(segments[segment])) {
      const uint32_t lanes = batch.lengths.size();
      const bool in_share = turn / share.width % share.count == share.number;
      if (in_share && query_length * batch.lengths.front() > kMaxPairCells) {
        assert(lanes == 1);
        unscored.push_back({-INFINITY, segment, slot});
      } else if (in_share) {
        batches.push_back(batch);
        totals.rows += lanes;
        totals.bytes += search.cells_per_residue() * lanes * batch.lengths.front();
        for (uint32_t i = 0; i < lanes; ++i) candidates.push_back({INFINITY, segment, slot + i});
      }
      turn += share.counts_targets ? lanes : 1;
      slot += lanes;
    }
    assert(slot == segments[segment].header().rows);
  }
  for (const Strand& strand : search.strands) {
    const std::vector<int32_t> scores =
        device.score_batches(strand.scoring, strand.residues, batches);
    assert(scores.size() == candidates.size());
    for (size_t i = 0; i < scores.size(); ++i) {
      candidates[i].bound = std::min(candidates[i].bound, static_cast<float>(-scores[i]));
    }
  }
  candidates.insert(candidates.end(), unscored.begin(), unscored.end());
  std::erase_if(candidates,
                [&](const Candidate& row) { return row.bound > search.selection.limit; });
  if (candidates.size() > search.selection.count) {
    std::nth_element(candidates.begin(), candidates.begin() + search.selection.count,
                     candidates.end());
    candidates.resize(search.selection.count);
  }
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
