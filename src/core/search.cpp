#include "src/core/search.h"

#include <algorithm>

#include "kernels/stopwatch.h"
#include "src/core/sequence_segment.h"
#include "src/core/vector_search.h"

namespace akin {
namespace {

std::vector<Candidate> search_sequences(kernels::Device& device,
                                        std::span<const PlacedSegment> segments,
                                        const Search& search, SearchResults& totals) {
  std::vector<kernels::Batch> batches;
  std::vector<Candidate> candidates;
  for (uint32_t segment = 0; segment < segments.size(); ++segment) {
    uint32_t slot = 0;
    uint32_t turn = 0;
    for (const kernels::Batch& batch : batches_of(segments[segment])) {
      const uint32_t end = slot + batch.lengths.size();
      if (turn++ % search.share.count == search.share.number) {
        batches.push_back(batch);
        totals.rows += batch.lengths.size();
        totals.bytes += batch.lengths.size() * batch.lengths.front() * search.cells_per_residue();
        while (slot < end) candidates.push_back({INFINITY, segment, slot++});
      }
      slot = end;
    }
  }
  for (const Strand& strand : search.strands) {
    const std::vector<int32_t> scores =
        device.score_batches(strand.scoring, strand.residues, batches);
    for (size_t i = 0; i < scores.size(); ++i) {
      candidates[i].bound = std::min(candidates[i].bound, static_cast<float>(-scores[i]));
    }
  }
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

bool Search::covers(const Search& other) const {
  return vector == other.vector && strands == other.strands &&
         selection.limit >= other.selection.limit;
}

SearchResults search(kernels::Device& device, std::span<const PlacedSegment> segments,
                     std::span<const Search* const> searches) {
  const uint32_t shape = searches.front()->shape();
  for (const Search* search : searches) check_same_dims(shape, search->shape());
  for (const PlacedSegment& segment : segments) check_same_dims(shape, segment.header().shape);

  const kernels::Stopwatch stopwatch;
  SearchResults results;
  if (shape == kSequenceShape) {
    for (const Search* search : searches)
      results.candidates.push_back(search_sequences(device, segments, *search, results));
  } else {
    results = search_vectors(device, segments, searches);
  }
  results.ms = stopwatch.ms();
  return results;
}

}  // namespace akin
