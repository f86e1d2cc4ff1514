#version 460
// Sweeps the pieces on one anti-diagonal of a tile, a group for each.

#include "common.glsl"
#include "wavefront.glsl"

POINTER(StripStates, StripState, 4);

ARGUMENTS(SweepArguments, tile);

StripState state;
uint first_row;
uint first_column;
uint bottom;

Flow load(uint column) {
  return flow_of(letter_at(tile.target + first_column + column), Edges(tile.top).at[first_column + column]);
}

void finish(uint column) {
  if (local && column_best > state.peak.score) {
    state.peak.score = column_best;
    state.peak.column = first_column + column;
  }
  [[unroll]] for (uint i = 0; i < kLaneRows; ++i) {
    if (first_row + i == bottom) Edges(tile.top).at[first_column + column] = Edge(scores[i], insertions[i]);
  }
}

void main() {
  load_scoring(tile.scoring);
  const uint strip = tile.first_strip + gl_WorkGroupID.x;
  first_column = (tile.diagonal - strip) * kPieceColumns;
  const uint columns = min(tile.columns - first_column, kPieceColumns);
  first_row = (strip * kLanes + lane) * kLaneRows;
  bottom = min((strip + 1) * kLanes * kLaneRows, tile.rows) - 1;
  state = StripStates(tile.strips).at[strip];

  // Rows of padding copy the last real one's edge.
  diagonal = lane == 0 ? state.corner : Edges(tile.left).at[min(first_row - 1, bottom)].score;
  state.corner = Edges(tile.top).at[first_column + columns - 1].score;
  [[unroll]] for (uint i = 0; i < kLaneRows; ++i) {
    offsets[i] = first_row + i <= bottom ? letter_at(tile.query + first_row + i) * int(kLetters) : 0;
    const Edge left = Edges(tile.left).at[min(first_row + i, bottom)];
    scores[i] = left.score;
    deletions[i] = left.gap;
  }
  run_wavefront(columns);

  [[unroll]] for (uint i = 0; i < kLaneRows; ++i) {
    if (first_row + i <= bottom) Edges(tile.left).at[first_row + i] = Edge(scores[i], deletions[i]);
  }
  const int peak = subgroupMax(state.peak.score);
  const uint peak_column = subgroupMin(state.peak.score == peak ? state.peak.column : ~0u);
  if (lane == 0) StripStates(tile.strips).at[strip] = StripState(state.corner, Peak(peak, peak_column));
}
