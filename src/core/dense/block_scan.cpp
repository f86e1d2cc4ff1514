#include "src/core/dense/block_scan.h"

#include <algorithm>
#include <bit>

#include "src/core/dense/vector_segment.h"
#include "src/core/error.h"
#include "src/core/ivf/projection.h"

namespace akin {
namespace {

using kernels::kBlockRows;
using kernels::RowMask;
using kernels::ScanPart;

/// A block of a segment, packed so that places sort by segment and then by block.
using Place = uint64_t;
constexpr int kBlockBits = 12;
/// A place where a query starts or stops scanning, with the query in the low bits.
using Edge = uint64_t;
constexpr int kQueryBits = 20;
/// A job's rows are numbered in 32 bits.
constexpr uint32_t kMostJobBlocks = UINT32_MAX / kBlockRows - kMaxSegmentRows;

Place place_of(uint32_t segment, uint32_t block) {
  return uint64_t{segment} << kBlockBits | block;
}
uint32_t segment_at(Place place) {
  return place >> kBlockBits;
}
uint32_t block_at(Place place) {
  return place % (1 << kBlockBits);
}

/// Sorts the ranges, and joins those that overlap or touch.
void normalise(std::vector<RowRange>& ranges) {
  std::ranges::sort(ranges, {}, [](const RowRange& range) {
    return uint64_t{range.segment} << 32 | range.first;
  });
  size_t kept = 0;
  for (const RowRange& range : ranges) {
    if (kept > 0 && ranges[kept - 1].segment == range.segment &&
        range.first <= ranges[kept - 1].last) {
      ranges[kept - 1].last = std::max(ranges[kept - 1].last, range.last);
    } else {
      ranges[kept++] = range;
    }
  }
  ranges.resize(kept);
}

/// Each edge turns its query on or off.
void add_edges(std::span<const RowRange> ranges, uint32_t query, std::vector<Edge>& edges) {
  const size_t before = edges.size();
  for (const RowRange& range : ranges) {
    const Edge first = place_of(range.segment, range.first / kBlockRows) << kQueryBits | query;
    if (edges.size() > before && first <= edges.back()) {
      edges.pop_back();
    } else {
      edges.push_back(first);
    }
    edges.push_back(place_of(range.segment, kernels::blocks_for(range.last)) << kQueryBits | query);
  }
}

/// `masks` starts with the block of the range's first row.
void set_bits(RowMask* masks, const RowRange& range) {
  const uint32_t last = kernels::blocks_for(range.last) - 1 - range.first / kBlockRows;
  const RowMask from_first = ~RowMask{0} << range.first % kBlockRows;
  const RowMask to_last = ~RowMask{0} >> (kBlockRows - 1 - (range.last - 1) % kBlockRows);
  masks[0] |= last == 0 ? from_first & to_last : from_first;
  if (last == 0) return;
  std::fill(masks + 1, masks + last, ~RowMask{0});
  masks[last] |= to_last;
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

/// The stretches between two edges that any query scans.
struct BlockScan::Plan {
  struct Stretch {
    Place start;
    uint32_t blocks;
    size_t first_mask;
    size_t queries_end;
  };
  std::vector<Stretch> stretches;
  std::vector<uint32_t> queries;
  std::vector<RowMask> masks;  // of the rows that any query wants

  explicit Plan(std::span<Visit> visits) {
    std::vector<Edge> edges;
    for (uint32_t query = 0; query < visits.size(); ++query) {
      normalise(visits[query].ranges);
      add_edges(visits[query].ranges, query, edges);
    }
    if (visits.size() > 1) std::ranges::sort(edges);

    std::vector<uint64_t> scanning(kernels::groups_for(visits.size(), 64));
    size_t blocks = 0;
    for (size_t i = 0; i + 1 < edges.size(); ++i) {
      const size_t query = edges[i] % (1 << kQueryBits);
      scanning[query / 64] ^= uint64_t{1} << query % 64;
      const Place start = edges[i] >> kQueryBits;
      const Place end = edges[i + 1] >> kQueryBits;
      if (start == end) continue;
      const size_t before = queries.size();
      for (size_t word = 0; word < scanning.size(); ++word) {
        for (uint64_t bits = scanning[word]; bits != 0; bits &= bits - 1)
          queries.push_back(64 * word + std::countr_zero(bits));
      }
      if (queries.size() == before) continue;
      stretches.push_back({start, static_cast<uint32_t>(end - start), blocks, queries.size()});
      blocks += end - start;
    }

    masks.resize(blocks);
    for (const Visit& visit : visits) {
      for (const RowRange& range : visit.ranges) {
        const Place first = place_of(range.segment, range.first / kBlockRows);
        const Stretch& stretch =
            std::ranges::upper_bound(stretches, first, {}, &Stretch::start)[-1];
        set_bits(&masks[stretch.first_mask + (first - stretch.start)], range);
      }
    }
  }
};

/// As many stretches as the reader holds at once.
struct BlockScan::Batch {
  std::vector<ScanPart> parts;
  std::vector<Place> starts;
  std::vector<uint32_t> query_lists;
  std::vector<size_t> query_list_ends;
  std::vector<RowMask> masks;
  uint32_t blocks = 0;
};

void merge_candidates(std::vector<Candidate>& best, std::vector<Candidate> more, uint32_t count) {
  if (best.empty()) return best.swap(more);
  std::vector<Candidate> both;
  both.reserve(best.size() + more.size());
  std::set_union(best.begin(), best.end(), more.begin(), more.end(), std::back_inserter(both));
  if (both.size() > count) both.resize(count);
  best.swap(both);
}

BlockScan::BlockScan(kernels::Device& device, SegmentReader& reader, const SegmentSet& segments,
                     std::span<const Query> queries, const Projection& projection)
    : BlockScan(device, reader, segments, queries) {
  coarse_dims_ = projection.coarse_dims();
  codes_.resize(queries.size() * coarse_dims_);
  for (const Query& query : queries)
    terms_.push_back(query.prepare(projection, &codes_[terms_.size() * coarse_dims_]));
}

std::optional<uint32_t> BlockScan::frame_of(const SetMember& member) {
  if (is_coarse()) return 0;
  const SegmentId& id = summary_of(member.head).centre_id;
  const auto known = std::find(frames_.rbegin(), frames_.rend(), id);
  if (known != frames_.rend()) return frames_.rend() - known - 1;
  const std::byte* values = member.read(reader_, kCentreSection);
  if (values == nullptr) return std::nullopt;
  const Floats centre(reinterpret_cast<const float*>(values), dims());
  const size_t bytes = kernels::padded_dims(centre.size());
  codes_.resize(codes_.size() + queries_.size() * bytes);
  for (const Query& query : queries_)
    terms_.push_back(query.prepare(centre, &codes_[terms_.size() * bytes]));
  frames_.push_back(id);
  return frames_.size() - 1;
}

void BlockScan::scan(Batch& batch, std::span<Selection> selections,
                     std::span<std::vector<Candidate>> found) {
  if (batch.parts.empty()) return;
  const auto lacks_rows = [&batch](const ScanPart& part) {
    for (uint32_t block = 0; block < kernels::blocks_for(part.rows); ++block) {
      if (batch.masks[part.first_block + block] != kernels::real_rows(part.rows, block))
        return true;
    }
    return false;
  };
  const bool is_masked = !batch.masks.empty() && std::ranges::any_of(batch.parts, lacks_rows);
  if (!is_masked) batch.masks.clear();
  const kernels::ScanResult scanned = device_.scan(
      {dims(), batch.parts, selections, terms_, codes_, batch.query_lists, batch.query_list_ends,
       batch.masks, is_coarse(), error_share_, is_coarse() && error_share_ == 1});

  const PartFinder finder(batch.parts, batch.blocks);
  for (size_t query = 0; query < found.size(); ++query) {
    std::vector<Candidate> rows(scanned.keys[query].size());
    std::ranges::transform(scanned.keys[query], rows.begin(), [&](kernels::Key key) {
      const uint32_t row = kernels::key_row(key);
      const uint32_t part = finder.find(row / kBlockRows);
      const Place start = batch.starts[part];
      return Candidate{kernels::key_bound(key), segment_at(start),
                       row - (batch.parts[part].first_block - block_at(start)) * kBlockRows};
    });
    Selection& selection = selections[query];
    merge_candidates(found[query], std::move(rows), selection.count);
    if (found[query].size() == selection.count) selection.limit = found[query].back().bound;
  }
  batch = {};
}

bool BlockScan::is_full(const Batch& batch) const {
  return reader_.is_full() || batch.blocks > kMostJobBlocks;
}

/// False if the segment is gone.
bool BlockScan::add_part(Batch& batch, uint32_t position, uint32_t first_block, uint32_t blocks) {
  const SetMember& member = segments_[position];
  const std::optional<uint32_t> frame = frame_of(member);
  const Section codes = member.head.section(is_coarse() ? kCoarseCodesSection : kCodesSection);
  const std::byte* start = reader_.read(member.number, codes.offset + first_block * block_bytes(),
                                        blocks * block_bytes());
  if (!frame || start == nullptr) return false;
  batch.parts.push_back({start,
                         std::min(member.rows() - first_block * kBlockRows, blocks * kBlockRows),
                         batch.blocks, *frame});
  batch.starts.push_back(place_of(position, first_block));
  batch.blocks += blocks;
  return true;
}

std::vector<std::vector<Candidate>> BlockScan::run_all(std::span<Selection> selections,
                                                       SearchResults& totals) {
  std::vector<std::vector<Candidate>> found(selections.size());
  Batch batch;
  for (uint32_t position = 0; position < segments_.members().size(); ++position) {
    if (is_full(batch)) {
      scan(batch, selections, found);
      reader_.release();
    }
    const uint32_t rows = segments_[position].rows();
    if (rows == 0 || !add_part(batch, position, 0, kernels::blocks_for(rows))) continue;
    totals.rows += rows * selections.size();
    totals.bytes += vector_block_bytes(segments_.shape().dims, rows) * selections.size();
  }
  scan(batch, selections, found);
  return found;
}

std::vector<std::vector<Candidate>> BlockScan::run(std::span<Visit> visits, SearchResults& totals,
                                                   float error_share) {
  if (visits.size() >> kQueryBits != 0)
    throw Error(Error::kPastLimit, "too many queries for one scan of a device");
  const Plan plan(visits);
  error_share_ = error_share;
  std::vector<Selection> selections;
  for (const Visit& visit : visits) {
    selections.push_back(visit.selection);
    const uint64_t rows = visit.rows();
    totals.bytes += rows * block_bytes() / kBlockRows;
    totals.rows += is_coarse() ? 0 : rows;
  }

  std::vector<std::vector<Candidate>> found(visits.size());
  Batch batch;
  size_t first_query = 0;
  for (const Plan::Stretch& stretch : plan.stretches) {
    if (is_full(batch)) {
      scan(batch, selections, found);
      reader_.release();
    }
    const std::span queries =
        std::span(plan.queries).subspan(first_query, stretch.queries_end - first_query);
    first_query = stretch.queries_end;
    if (!add_part(batch, segment_at(stretch.start), block_at(stretch.start), stretch.blocks))
      continue;
    batch.query_lists.insert(batch.query_lists.end(), queries.begin(), queries.end());
    batch.query_list_ends.push_back(batch.query_lists.size());
    const std::span masks = std::span(plan.masks).subspan(stretch.first_mask, stretch.blocks);
    batch.masks.insert(batch.masks.end(), masks.begin(), masks.end());
  }
  scan(batch, selections, found);
  return found;
}

}  // namespace akin
