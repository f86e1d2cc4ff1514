#include "src/core/dense/block_scan.h"

#include <algorithm>
#include <bit>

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

/// Finds the part that holds a block, in about constant time.
class PartFinder {
 public:
  PartFinder(std::span<const ScanPart> parts, uint32_t blocks)
      : parts_(parts),
        shift_(std::bit_width(blocks / parts.size() / 4)),
        firsts_((blocks >> shift_) + 1) {
    for (uint32_t i = 0, part = 0; i < firsts_.size(); ++i)
      firsts_[i] = part = find_from(part, i << shift_);
  }

  uint32_t find(uint32_t block) const { return find_from(firsts_[block >> shift_], block); }

 private:
  uint32_t find_from(uint32_t part, uint32_t block) const {
    while (part + 1 < parts_.size() && parts_[part + 1].first_block <= block) ++part;
    return part;
  }

  std::span<const ScanPart> parts_;
  size_t shift_;
  std::vector<uint32_t> firsts_;  // the part of the first block of each stretch of 2^shift
};

}  // namespace

void arrange_for_scans(kernels::Device& device, const SegmentHeader& header, std::byte* blocks) {
  const uint32_t count = kernels::blocks_for(header.rows);
  device.arrange_for_scans(blocks, count, header.shape.dims);
  if (header.axes == 0) return;
  device.arrange_for_scans(blocks + vector_block_bytes(header.shape.dims, header.rows), count,
                           header.axes + 1);
}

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
  std::vector<uint32_t> query_lists;
  std::vector<size_t> query_list_ends;
  std::vector<uint64_t> scanning(kernels::groups_for(visits.size(), 64));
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
    add_part({static_cast<uint32_t>(place >> kBlockBits),
              static_cast<uint32_t>(place % (1 << kBlockBits)),
              static_cast<uint32_t>((edges[i + 1] >> kQueryBits) % (1 << kBlockBits))},
             query_lists.size() - before, totals);
  }
  return scan(selections, query_lists, query_list_ends);
}

std::vector<std::vector<Candidate>> BlockScan::run_all(std::span<const Selection> selections,
                                                       SearchResults& totals) {
  parts_.reserve(segments_.size());
  origins_.reserve(segments_.size());
  for (uint32_t segment = 0; segment < segments_.size(); ++segment)
    add_part({segment, 0, kernels::blocks_for(segments_[segment].header().rows)}, selections.size(),
             totals);
  return scan(selections);
}

void BlockScan::add_part(const BlockRun& run, size_t queries, SearchResults& totals) {
  const PlacedSegment& segment = segments_[run.segment];
  const SegmentHeader& header = segment.header();
  const std::byte* first =
      segment.blocks + (level_ == kFine ? 0 : vector_block_bytes(header.shape.dims, header.rows));
  const uint32_t rows = std::min(header.rows, run.last * kBlockRows) - run.first * kBlockRows;
  parts_.push_back(
      {first + run.first * kernels::block_bytes(dims()), rows, blocks_, frame_of(segment)});
  origins_.push_back(run);
  blocks_ += run.last - run.first;
  if (blocks_ > UINT32_MAX / kBlockRows)
    throw Error(Error::kPastLimit, "too many rows for one scan of a device");
  totals.bytes += (run.last - run.first) * kernels::block_bytes(dims()) * queries;
  if (level_ == kFine) totals.rows += rows * queries;
}

std::vector<std::vector<Candidate>> BlockScan::scan(std::span<const Selection> selections,
                                                    std::span<const uint32_t> query_lists,
                                                    std::span<const size_t> query_list_ends) {
  std::vector<std::vector<Candidate>> found(selections.size());
  if (parts_.empty()) return found;
  const kernels::ScanResult scanned =
      device_.scan({dims(), parts_, selections, terms_, codes_, query_lists, query_list_ends,
                    level_ == kCoarse});
  const PartFinder finder(parts_, blocks_);
  for (size_t query = 0; query < found.size(); ++query) {
    found[query].resize(scanned.keys[query].size());
    std::ranges::transform(scanned.keys[query], found[query].begin(), [&](kernels::Key key) {
      const uint32_t row = kernels::key_row(key);
      const uint32_t part = finder.find(row / kBlockRows);
      return Candidate{kernels::key_bound(key), origins_[part].segment,
                       row - (parts_[part].first_block - origins_[part].first) * kBlockRows};
    });
  }
  parts_.clear();
  origins_.clear();
  blocks_ = 0;
  return found;
}

}  // namespace akin
