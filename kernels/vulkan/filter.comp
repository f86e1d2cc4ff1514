#version 460
// The filters of a vector scan. The variant is the queries in a tile. With one, a thread takes four
// rows; with kManyQueries, it takes one query.

#include "common.glsl"
#include "codes.glsl"
#include "keys.glsl"

layout(local_size_x = kManyQueries) in;  // and also kGroupBlocks * kStepQuads

POINTER(ScanParts, ScanPart, 8);
POINTER(ListedBlocks, ListedBlock, 8);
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

/// Past the last position, or the end of the query's own list, it is a block with no live rows.
LiveBlock find_block(uint position, uint query) {
  const bool has_own = job.list_starts != 0;
  const uint index = index_at(position, job.step, job.skip) + (has_own ? Words(job.list_starts).at[query] : 0);
  if (position >= job.last || (has_own && index >= Words(job.list_starts).at[query + 1]))
    return LiveBlock(0, 0, 0, 0);
  const uint block = job.listed == 0 ? index : ListedBlocks(job.listed).at[index].number;
  uint low = 0;
  for (uint high = job.part_count; high - low > 1;) {
    const uint middle = (low + high) / 2;
    if (ScanParts(job.parts).at[middle].first_block <= block) low = middle; else high = middle;
  }
  const ScanPart part = ScanParts(job.parts).at[low];
  const uint before = block - part.first_block;
  const uint64_t rows = job.listed == 0 ? real_rows(part.rows, before) : ListedBlocks(job.listed).at[index].rows;
  return LiveBlock(block_at(part.blocks, before, job.dims), rows, block, part.frame);
}

Address codes_of(LiveBlock block, uint query) {
  const Address frame = Address(block.frame) * job.queries * query_steps(steps_for(job.dims));
  return job.codes + (frame + query_word(query, 0, job.queries)) * 4;
}

/// Appends those of four rows that are under a query's threshold.
void offer(LiveBlock block, uint query, uint first_row, ivec4 sums) {
  const QueryTerms terms = AllTerms(job.terms).at[block.frame * job.queries + query];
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

void filter_one() {
  const uint query = gl_WorkGroupID.x;
  const uint position = job.first + gl_WorkGroupID.y * kGroupBlocks + gl_LocalInvocationID.x / kStepQuads;
  const LiveBlock block = find_block(position, query);
  const uint quad = gl_LocalInvocationID.x % kStepQuads;
  if (live_rows(block, 4 * quad, 4) == 0) return;
  Ints codes = Ints(codes_of(block, query));
  ivec4 sums = ivec4(0);
  for (uint step = 0; step < steps_for(job.dims); ++step) {
    const ivec4 rows = Quads(block.bytes + kHeaderBytes).at[step * kStepQuads + quad];
    sums += dots(rows, codes.at[query_word(0, step, job.queries)]);
  }
  offer(block, query, 4 * quad, sums);
}

void filter_many() {
  const LiveBlock block = find_block(job.first + gl_WorkGroupID.y, 0);
  const uint query = gl_WorkGroupID.x * kManyQueries + gl_LocalInvocationID.x;
  if (query >= job.queries) return;
  for (uint first = 0; first < kBlockRows; first += kQuarterRows) {
    if (live_rows(block, first, kQuarterRows) == 0) continue;
    ivec4 sums[4];
    multiply(block.bytes, first, codes_of(block, query), job.queries, job.dims, sums);
    [[dont_unroll]] for (uint i = 0; i < 4; ++i) offer(block, query, first + 4 * i, sums[i]);
  }
}

void main() {
  if (kVariant == kManyQueries) filter_many(); else filter_one();
}
