#include "src/core/search.h"

#include <algorithm>
#include <map>

#include "src/core/error.h"

namespace akin {

using kernels::kBlockRows;
using kernels::ScanPart;

SearchResults search(kernels::Device& device, std::span<const PlacedSegment> segments,
                     std::span<const Search> searches) {
  const uint32_t dims = segments.front().header.dims;
  const size_t query_bytes = kernels::padded_dims(dims);
  std::vector<Selection> selections;
  for (const Search& search : searches) {
    check_same_dims(dims, search.query.values().size());
    selections.push_back(search.selection);
  }

  std::vector<ScanPart> parts;
  std::vector<kernels::QueryTerms> terms;
  std::vector<int8_t> codes;
  std::map<SegmentId, uint32_t> frames;
  uint64_t blocks = 0;
  for (const PlacedSegment& segment : segments) {
    check_same_dims(dims, segment.header.dims);
    const auto [frame, is_new] = frames.try_emplace(segment.header.centre_id, frames.size());
    for (size_t i = 0; is_new && i < searches.size(); ++i) {
      codes.resize(codes.size() + query_bytes);
      terms.push_back(
          searches[i].query.prepare(segment.centre, &codes[codes.size() - query_bytes]));
    }
    parts.push_back(
        {segment.blocks, segment.header.rows, static_cast<uint32_t>(blocks), frame->second});
    blocks += kernels::blocks_for(segment.header.rows);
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

}  // namespace akin
