// The alignment recurrence on a subgroup, which is a whole group here. Each lane keeps a few query
// rows, and runs one column behind the lane above it, from which a shuffle brings the letter and the
// scores. kernels/alignment.h has the terms.

#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require

layout(local_size_x_id = 1) in;
#define kLanes gl_WorkGroupSize.x
#define lane gl_SubgroupInvocationID

layout(buffer_reference, scalar, buffer_reference_align = 8) coherent buffer Edges { Edge at[]; };

shared int matrix[kLetters * kLetters / 4];
int gap_open;
int gap_extend;
bool local;
bool free_query;
bool free_target;

uint byte_at(Address address) {
  return Words(address & ~Address(3)).at[0] >> 8 * (uint(address) % 4) & 0xFF;
}

int letter_at(Address address) {
  return int(byte_at(address) % kLetters);
}

void load_scoring(Address scoring) {
  for (uint i = lane; i < matrix.length(); i += kLanes) matrix[i] = Ints(scoring + offsetof(Scoring, matrix)).at[i];
  gap_open = Ints(scoring + offsetof(Scoring, gap_open)).at[0];
  gap_extend = Ints(scoring + offsetof(Scoring, gap_extend)).at[0];
  local = byte_at(scoring + offsetof(Scoring, local)) != 0;
  free_query = byte_at(scoring + offsetof(Scoring, free_query)) != 0;
  free_target = byte_at(scoring + offsetof(Scoring, free_target)) != 0;
  barrier();
}

// The lane's rows.
int offsets[kLaneRows];
int scores[kLaneRows];
int deletions[kLaneRows];
int insertions[kLaneRows];
int diagonal;
int column_best;

/// What enters a lane from above: a letter, a score and an insertion.
#define Flow ivec3

Flow flow_of(int letter, Edge edge) {
  return Flow(letter, edge.score, edge.gap);
}

Flow advance(Flow flow) {
  const int floor = local ? 0 : kNoScore;
  int before = diagonal;
  diagonal = flow.y;
  column_best = floor;
  [[unroll]] for (uint row = 0; row < kLaneRows; ++row) {
    const int cell = offsets[row] + flow.x;
    const int match = bitfieldExtract(matrix[cell >> 2], (cell & 3) * 8, 8);
    flow.y = max(max(before + match, deletions[row]), max(flow.z, floor));
    before = scores[row];
    scores[row] = flow.y;
    column_best = max(column_best, flow.y);
    const int opened = flow.y - gap_open - gap_extend;
    deletions[row] = max(deletions[row] - gap_extend, opened);
    insertions[row] = flow.z = max(flow.z - gap_extend, opened);
  }
  return flow;
}

/// The shader defines these: what enters the top lane, and what each lane does after each column.
Flow load(uint column);
void finish(uint column);

void run_wavefront(uint columns) {
  Flow loaded = Flow(0);
  Flow leaving = Flow(0);
  for (uint step = 0; step < columns + kLanes - 1; ++step) {
    const uint turn = step % kLanes;
    if (turn == 0 && step + lane < columns) loaded = load(step + lane);
    const Flow from_top = subgroupShuffle(loaded, turn);
    const Flow from_above = subgroupShuffle(leaving, max(lane, 1) - 1);
    const uint column = step - lane;  // wraps until this lane's turn comes
    if (column < columns) {
      leaving = advance(lane == 0 ? from_top : from_above);
      finish(column);
    }
  }
  subgroupMemoryBarrierBuffer();
  subgroupBarrier();
}
