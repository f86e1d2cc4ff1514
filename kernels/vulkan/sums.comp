#version 460
// The sums of a distance matrix. The variant is the Summand. A thread takes two cells of a column.

#include "common.glsl"
#include "doubles.glsl"

layout(local_size_x = kGroupColumns * kGroupColumns) in;

ARGUMENTS(SumArguments, job);

void main() {
  const uint column = gl_WorkGroupID.x * kGroupColumns + gl_LocalInvocationID.x % kGroupColumns;
  if (column >= job.columns) return;
  const uint last_row = min(job.rows, (gl_WorkGroupID.y + 1) * kGroupRows);
  uint row = gl_WorkGroupID.y * kGroupRows + gl_LocalInvocationID.x / kGroupColumns;
  for (; row < last_row; row += kGroupColumns) {
    double partials[kPartialSums];
    [[dont_unroll]] for (uint partial = 0; partial < kPartialSums; ++partial) {
      precise double sum = 0;
      for (uint dim = partial; dim < job.dims; dim += kPartialSums) {
        const double a = widen(Words(job.vectors).at[row * job.dims + dim]);
        const double b = widen(Words(job.vectors).at[(job.rows + column) * job.dims + dim]);
        sum += kVariant == kSquaredGap ? (a - b) * (a - b) : kVariant == kGap ? abs(a - b) : a * b;
      }
      partials[partial] = sum;
    }
    Doubles(job.sums).at[row * job.columns + column] = fold(partials);
  }
}
