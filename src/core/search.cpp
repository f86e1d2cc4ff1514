#include "src/core/search.h"

#include <algorithm>
#include <cassert>

#include "kernels/stopwatch.h"
#include "src/core/segment/codec.h"
#include "src/core/sequence/sequence_segment.h"

namespace akin {
namespace {

/// Up to this length, the slowest kernel scores the largest batch in a few tenths of a second.
constexpr size_t kMaxShortQuery = 1024;
/// SIMD within a pair takes about so many times as long for each cell as SIMD across targets.
constexpr uint64_t kPairSlowdown = 4;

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
  return row == other.row && strands == other.strands && selection.limit >= other.selection.limit;
}

kernels::DeviceBytes upload_blocks(kernels::Device& device, Bytes segment) {
  const PlacedSegment view = view_segment(segment);
  if (view.prefix.size() == segment.size()) return nullptr;
  kernels::DeviceBytes blocks = device.upload(segment.subspan(view.prefix.size()));
  codec_of(view.header().shape).arrange_on(device, view.head(), blocks.get());
  return blocks;
}

SearchResults search(kernels::Device& device, SegmentReader& reader, const SegmentSet& segments,
                     std::span<const Search* const> searches, CellUse cell_use) {
  assert(!searches.empty());
  for (const Search* search : searches) {
    check_same_dims(segments.shape().dims, search->shape().dims);
    require_sound(segments.shape() == search->shape());
  }
  const kernels::Stopwatch stopwatch;
  SearchResults results =
      codec_of(segments.shape()).search(device, reader, segments, searches, cell_use);
  assert(results.candidates.size() == searches.size());
  reader.release();
  results.ms = stopwatch.ms();
  return results;
}

SearchResults search(kernels::Device& device, std::span<const PlacedSegment> segments,
                     std::span<const Search* const> searches, CellUse cell_use) {
  PlacedReader reader(segments);
  return search(device, reader, *open_segments(searches.front()->shape(), segments), searches,
                cell_use);
}

}  // namespace akin
