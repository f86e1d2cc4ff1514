#version 460
// The filters of a vector scan. The variant is the queries in a tile. With few, a thread takes four
// rows; with kTileQueries, it takes one query.

#include "common.glsl"
#include "codes.glsl"
#include "keys.glsl"

layout(local_size_x = kFilterThreads) in;

POINTER(ScanParts, ScanPart, 8);
POINTER(MaskedBlocks, MaskedBlock, 8);
POINTER(AllTerms, QueryTerms, 4);

ARGUMENTS(FilterArguments, job);

struct LiveBlock {
  Address bytes;
  uint64_t rows;
  uint number;  ///< in the job
  uint frame;
};

/// The mask's bits for up to 16 rows from `first` on.
uint live_rows(LiveBlock block, uint first, uint count) {
  return uint(block.rows >> first) & (1u << count) - 1;
}

LiveBlock find_block(uint position) {
  const uint index = (job.skip == 0 ? position : position + position / job.skip + 1) * job.step;
  const uint block = job.masked == 0 ? index : MaskedBlocks(job.masked).at[index].number;
  uint low = 0;
  for (uint high = job.part_count; high - low > 1;) {
    const uint middle = (low + high) / 2;
    if (ScanParts(job.parts).at[middle].first_block <= block) low = middle; else high = middle;
  }
  const ScanPart part = ScanParts(job.parts).at[low];
  const uint before = block - part.first_block;
  const uint64_t rows = job.masked == 0 ? real_rows(part.rows, before) : MaskedBlocks(job.masked).at[index].rows;
  return LiveBlock(block_at(part.blocks, before, job.dims), rows, block, part.frame);
}

uint framed(LiveBlock block, uint query) {
  return block.frame * job.frame_queries + min(query, job.queries - 1);
}

Address codes_of(LiveBlock block, uint query) {
  return job.codes + Address(framed(block, query)) * steps_for(job.dims) * 4;
}

/// Appends those of four rows that are under a query's threshold.
void offer(LiveBlock block, uint query, uint first_row, ivec4 sums) {
  const QueryTerms terms = AllTerms(job.terms).at[framed(block, query)];
  const float limit = QueryStates(job.states).at[query].limit;
  [[dont_unroll]] for (uint row = first_row; row < first_row + 4; ++row) {
    if (live_rows(block, row, 1) == 0) continue;
    const RowTerms row_terms = terms_of(block.bytes, row);
    if (excess(terms.metric, terms, row_terms, sums[row % 4], limit) > 0) continue;
    const float lowest = bound(terms.metric, terms, row_terms, sums[row % 4]);
    const uint64_t key = make_key(lowest, block.number * kBlockRows + row);
    if (lowest > limit || key > QueryStates(job.states).at[query].threshold) continue;
    const uint slot = atomicAdd(QueryStates(job.states).at[query].found, 1);
    if (slot < job.capacity) Longs(job.keys + (Address(query) * job.capacity + slot) * 8).at[0] = key;
  }
}

void filter_few() {
  const uint position = job.first + gl_WorkGroupID.x * kGroupBlocks + gl_LocalInvocationID.x / kStepQuads;
  if (position >= job.last) return;
  const LiveBlock block = find_block(position);
  const uint quad = gl_LocalInvocationID.x % kStepQuads;
  if (live_rows(block, 4 * quad, 4) == 0) return;
  const uint first_query = gl_WorkGroupID.y * kVariant;
  ivec4 sums[kFewQueries];
  [[unroll]] for (uint i = 0; i < kFewQueries; ++i) sums[i] = ivec4(0);
  for (uint step = 0; step < steps_for(job.dims); ++step) {
    const ivec4 rows = Quads(block.bytes + kHeaderBytes).at[step * kStepQuads + quad];
    [[unroll]] for (uint i = 0; i < kFewQueries; ++i) {
      if (i < kVariant) sums[i] += dots(rows, Ints(codes_of(block, first_query + i)).at[step]);
    }
  }
  for (uint i = 0; i < min(kVariant, job.queries - first_query); ++i) {
    offer(block, first_query + i, 4 * quad, sums[i]);
  }
}

void filter_many() {
  const uint tiles = groups_for(job.queries, kTileQueries);
  const uint team = gl_WorkGroupID.x * kGroupTiles + gl_LocalInvocationID.x / kTileQueries;
  const uint query = team % tiles * kTileQueries + gl_LocalInvocationID.x % kTileQueries;
  if (job.first + team / tiles >= job.last || query >= job.queries) return;
  const LiveBlock block = find_block(job.first + team / tiles);
  for (uint first = 0; first < kBlockRows; first += kQuarterRows) {
    if (live_rows(block, first, kQuarterRows) == 0) continue;
    ivec4 sums[4];
    multiply(block.bytes, first, codes_of(block, query), job.dims, sums);
    [[dont_unroll]] for (uint i = 0; i < 4; ++i) offer(block, query, first + 4 * i, sums[i]);
  }
}

void main() {
  if (kVariant == kTileQueries) filter_many(); else filter_few();
}
