#version 460
// Scores one pair in each group, over a range of its rows.

#include "common.glsl"
#include "wavefront.glsl"

POINTER(Tasks, Task, 8);

ARGUMENTS(AlignArguments, job);

Task task;
Edges edges;
uint strip;
uint first_row;
int best;

Edge outer(uint gap, bool is_free) {
  const int score = is_free || gap == 0 ? 0 : -gap_open - int(gap) * gap_extend;
  return Edge(score, score - gap_open - gap_extend);
}

Flow load(uint column) {
  // glslang writes invalid SPIR-V for a ?: between a buffer's struct and a local one.
  Edge above = outer(column + 1, free_target);
  if (strip > 0) above = edges.at[column];
  return flow_of(letter_at(task.target + Address(column) * task.stride), above);
}

void finish(uint column) {
  if (lane == kLanes - 1 && first_row + kLaneRows < task.rows) {
    edges.at[column] = Edge(scores[kLaneRows - 1], insertions[kLaneRows - 1]);
  }
  if (local) {
    best = max(best, column_best);
    return;
  }
  const bool last_column = column + 1 == task.columns;
  [[unroll]] for (uint i = 0; i < kLaneRows; ++i) {
    const bool may_end = first_row + i + 1 == task.rows ? last_column || free_target
                                                        : last_column && free_query && first_row + i < task.rows;
    if (may_end) best = max(best, scores[i]);
  }
}

void main() {
  load_scoring(job.scoring);
  task = Tasks(job.tasks).at[gl_WorkGroupID.x];
  edges = Edges(job.edges + Address(gl_WorkGroupID.x) * job.longest * sizeof(Edge));
  const int down = free_target || task.columns == 0 ? outer(task.rows, free_query).score : kNoScore;
  const int across = free_query || task.rows == 0 ? outer(task.columns, free_target).score : kNoScore;
  best = job.first_row == 0 ? max(down, across) : Ints(job.scores).at[task.result];

  for (strip = job.first_row; strip < min(task.rows, job.last_row); strip += kLanes * kLaneRows) {
    first_row = strip + lane * kLaneRows;
    diagonal = outer(first_row, free_query).score;
    [[unroll]] for (uint i = 0; i < kLaneRows; ++i) {
      offsets[i] = first_row + i < task.rows ? letter_at(task.query + first_row + i) * int(kLetters) : 0;
      const Edge left = outer(first_row + i + 1, free_query);
      scores[i] = left.score;
      deletions[i] = left.gap;
    }
    run_wavefront(task.columns);
  }
  best = subgroupMax(best);
  if (lane == 0) Ints(job.scores).at[task.result] = best;
}
