#include "src/core/search.h"

#include <algorithm>
#include <map>

#include "kernels/stopwatch.h"
#include "src/core/error.h"
#include "src/core/sequence_segment.h"
#include "src/core/vector_segment.h"

namespace akin {
namespace {

using kernels::kBlockRows;
using kernels::ScanPart;

/// One product serves all the queries.
SearchResults search_vectors(kernels::Device& device, std::span<const PlacedSegment> segments,
                             std::span<const Search* const> searches) {
  const uint32_t dims = searches.front()->shape();
  const size_t query_bytes = kernels::padded_dims(dims);
  std::vector<Query> queries;
  std::vector<Selection> selections;
  for (const Search* search : searches) {
    queries.emplace_back(search->vector, search->options);
    selections.push_back(search->selection);
  }

  std::vector<ScanPart> parts;
  std::vector<kernels::QueryTerms> terms;
  std::vector<int8_t> codes;
  std::map<SegmentId, uint32_t> frames;
  uint64_t blocks = 0;
  for (const PlacedSegment& segment : segments) {
    const SegmentHeader& header = segment.header();
    const auto [frame, is_new] = frames.try_emplace(header.centre_id, frames.size());
    for (size_t i = 0; is_new && i < queries.size(); ++i) {
      codes.resize(codes.size() + query_bytes);
      terms.push_back(queries[i].prepare(centre_of(segment), &codes[codes.size() - query_bytes]));
    }
    parts.push_back({segment.blocks, header.rows, static_cast<uint32_t>(blocks), frame->second});
    blocks += kernels::blocks_for(header.rows);
  }
  if (blocks * kBlockRows > UINT32_MAX) {
    throw Error(Error::kPastLimit, "too many rows for one scan of a device");
  }

  const kernels::ScanResult scanned = device.scan({dims, parts, selections, terms, codes});
  SearchResults results{.candidates = {}, .timing = scanned.timing};
  for (const std::vector<kernels::Key>& keys : scanned.keys) {
    std::vector<Candidate>& candidates = results.candidates.emplace_back();
    candidates.reserve(keys.size());
    for (const kernels::Key key : keys) {
      const uint32_t row = kernels::key_row(key);
      const auto part =
          std::ranges::upper_bound(parts, row / kBlockRows, {}, &ScanPart::first_block) - 1;
      candidates.push_back({kernels::key_bound(key), static_cast<uint32_t>(part - parts.begin()),
                            row - part->first_block * kBlockRows});
    }
  }
  return results;
}

std::vector<Candidate> search_sequences(kernels::Device& device,
                                        std::span<const PlacedSegment> segments,
                                        const Search& search) {
  std::vector<kernels::Batch> batches;
  std::vector<Candidate> candidates;
  for (uint32_t segment = 0; segment < segments.size(); ++segment) {
    uint32_t slot = 0;
    uint32_t turn = 0;
    for (const kernels::Batch& batch : batches_of(segments[segment])) {
      const uint32_t end = slot + batch.lengths.size();
      if (turn++ % search.share.count == search.share.number) {
        batches.push_back(batch);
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
  if (shape != kSequenceShape) return search_vectors(device, segments, searches);

  const kernels::Stopwatch stopwatch;
  SearchResults results;
  for (const Search* search : searches) {
    results.candidates.push_back(search_sequences(device, segments, *search));
  }
  results.timing.kernel_ms = stopwatch.ms();
  return results;
}

}  // namespace akin
