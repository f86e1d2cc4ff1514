#version 460
// Squared norms, and scaling. Each vector has a thread for each partial sum.

#include "common.glsl"
#include "doubles.glsl"

layout(local_size_x = kGroupVectors * kPartialSums) in;

const uint kNorms = 0;

ARGUMENTS(VectorArguments, job);

shared double partials[kGroupVectors][kPartialSums];

void main() {
  const uint member = gl_LocalInvocationID.x / kPartialSums;
  const uint partial = gl_LocalInvocationID.x % kPartialSums;
  const uint number = gl_WorkGroupID.x * kGroupVectors + member;
  precise double sum = 0;
  for (uint dim = partial; number < job.count && dim < job.dims; dim += kPartialSums) {
    const double value = widen(Words(job.vectors).at[number * job.dims + dim]);
    sum += value * value;
    if (kVariant == kNorms) continue;
    precise double scaled = value * Doubles(job.numbers).at[number];
    Words(job.vectors).at[number * job.dims + dim] = narrow(scaled);
  }
  partials[member][partial] = sum;
  barrier();
  if (kVariant == kNorms && partial == 0 && number < job.count) {
    Doubles(job.numbers).at[number] = fold(partials[member]);
  }
}
