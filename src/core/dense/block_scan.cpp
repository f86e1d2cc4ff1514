#include "src/core/dense/block_scan.h"

#include <algorithm>

#include "src/core/dense/vector_segment.h"
#include "src/core/error.h"

namespace akin {
namespace {

using kernels::kBlockRows;
using kernels::ScanPart;

/// Where a query starts or stops scanning, packed so that the edges sort by segment and block.
using Edge = uint64_t;
constexpr int kQueryBits = 20;
constexpr int kBlockBits = 12;

uint64_t place_of(uint32_t segment, uint32_t block) {
  return uint64_t{segment} << kBlockBits | block;
}

/// Merges the runs first, so that each edge turns its query on or off.
void add_edges(std::vector<BlockRun>& runs, uint32_t query, std::vector<Edge>& edges) {
  std::ranges::sort(runs, {}, [](const BlockRun& run) { return place_of(run.segment, run.first); });
  for (auto run = runs.begin(); run != runs.end();) {
    BlockRun merged = *run;
    for (; run != runs.end() && run->segment == merged.segment && run->first <= merged.last; ++run)
      merged.last = std::max(merged.last, run->last);
    for (const uint32_t block : {merged.first, merged.last})
      edges.push_back(place_of(merged.segment, block) << kQueryBits | query);
  }
}

}  // namespace

uint32_t BlockScan::frame_of(const PlacedSegment& segment) {
  const SegmentId& id = level_ == kFine ? segment.header().centre_id : segment.header().model_id;
  const auto known = std::find(frames_.rbegin(), frames_.rend(), id);
  if (known != frames_.rend()) return frames_.rend() - known - 1;
  const Floats centre = level_ == kFine ? centre_of(segment) : projection_of(segment).centre();
  const size_t bytes = kernels::padded_dims(centre.size());
  codes_.resize(codes_.size() + queries_.size() * bytes);
  for (const Query& query : queries_)
    terms_.push_back(query.prepare(centre, &codes_[terms_.size() * bytes]));
  frames_.push_back(id);
  return frames_.size() - 1;
}

std::vector<std::vector<Candidate>> BlockScan::run(std::span<Visit> visits, SearchResults& totals) {
  if (visits.size() >> kQueryBits != 0)
    throw Error(Error::kPastLimit, "too many queries for one scan of a device");
  std::vector<Edge> edges;
  std::vector<Selection> selections;
  for (Visit& visit : visits) {
    add_edges(visit.runs, selections.size(), edges);
    selections.push_back(visit.selection);
  }
  if (visits.size() > 1) std::ranges::sort(edges);

  // A part for each stretch between two edges that any query scans.
  const auto dims = static_cast<uint32_t>(queries_.front().values().size());
  std::vector<ScanPart> parts;
  std::vector<BlockRun> origins;
  std::vector<uint32_t> query_lists;
  std::vector<size_t> query_list_ends;
  std::vector<uint64_t> scanning(kernels::groups_for(visits.size(), 64));
  uint64_t blocks = 0;
  for (size_t i = 0; i + 1 < edges.size(); ++i) {
    const size_t query = edges[i] % (1 << kQueryBits);
    scanning[query / 64] ^= uint64_t{1} << query % 64;
    const uint64_t place = edges[i] >> kQueryBits;
    if (edges[i + 1] >> kQueryBits == place) continue;
    const size_t before = query_lists.size();
    for (size_t word = 0; word < scanning.size(); ++word) {
      for (uint64_t bits = scanning[word]; bits != 0; bits &= bits - 1)
        query_lists.push_back(64 * word + std::countr_zero(bits));
    }
    if (query_lists.size() == before) continue;
    query_list_ends.push_back(query_lists.size());

    const BlockRun& run = origins.emplace_back(
        BlockRun{static_cast<uint32_t>(place >> kBlockBits),
                 static_cast<uint32_t>(place % (1 << kBlockBits)),
                 static_cast<uint32_t>((edges[i + 1] >> kQueryBits) % (1 << kBlockBits))});
    const PlacedSegment& segment = segments_[run.segment];
    const SegmentHeader& header = segment.header();
    const std::byte* first =
        segment.blocks + (level_ == kFine ? 0 : vector_block_bytes(header.shape.dims, header.rows));
    const uint32_t rows = std::min(header.rows, run.last * kBlockRows) - run.first * kBlockRows;
    parts.push_back({first + run.first * kernels::block_bytes(dims), rows,
                     static_cast<uint32_t>(blocks), frame_of(segment)});
    blocks += run.last - run.first;
    totals.bytes +=
        (run.last - run.first) * kernels::block_bytes(dims) * (query_lists.size() - before);
    if (level_ == kFine) totals.rows += rows * (query_lists.size() - before);
  }
  if (blocks * kBlockRows > UINT32_MAX)
    throw Error(Error::kPastLimit, "too many rows for one scan of a device");
  std::vector<std::vector<Candidate>> found(visits.size());
  if (parts.empty()) return found;

  const kernels::ScanResult scanned = device_.scan(
      {dims, parts, selections, terms_, codes_, query_lists, query_list_ends, level_ == kCoarse});
  for (size_t query = 0; query < found.size(); ++query) {
    found[query].reserve(scanned.keys[query].size());
    for (const kernels::Key key : scanned.keys[query]) {
      const uint32_t row = kernels::key_row(key);
      const size_t part =
          std::ranges::upper_bound(parts, row / kBlockRows, {}, &ScanPart::first_block) -
          parts.begin() - 1;
      found[query].push_back({kernels::key_bound(key), origins[part].segment,
                              row - (parts[part].first_block - origins[part].first) * kBlockRows});
    }
  }
  return found;
}

}  // namespace akin
