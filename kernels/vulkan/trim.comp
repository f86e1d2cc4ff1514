#version 460
// Keeps a query's best keys, by a radix select of a byte at a time.

#include "common.glsl"
#include "keys.glsl"

layout(local_size_x = kTrimThreads) in;

layout(buffer_reference, scalar, buffer_reference_align = 8) coherent buffer Keys { uint64_t at[]; };

ARGUMENTS(TrimArguments, job);

shared uint counts[kTrimThreads];
shared uint digit;
shared uint still_wanted;
shared uint kept;

void main() {
  const uint thread = gl_LocalInvocationID.x;
  const uint query = gl_WorkGroupID.x;
  QueryState state = QueryStates(job.states).at[query];
  Keys keys = Keys(job.keys + Address(query) * job.capacity * 8);
  Keys best = Keys(job.best + Address(query) * job.most * 8);
  const uint found = min(state.found, job.capacity);

  uint64_t prefix = 0;
  uint wanted = found > state.count ? state.count : 0;
  [[unroll]] for (int shift = 56; shift >= 0; shift -= 8) {
    counts[thread] = 0;
    barrier();
    for (uint i = thread; wanted != 0 && i < found; i += kTrimThreads) {
      const uint64_t rest = (keys.at[i] ^ prefix) >> shift;
      if (rest < kTrimThreads) atomicAdd(counts[uint(rest)], 1);
    }
    barrier();
    uint below = 0;
    for (uint i = 0; counts[thread] != 0 && i < thread; ++i) below += counts[i];
    if (below < wanted && wanted <= below + counts[thread]) {
      digit = thread;
      still_wanted = wanted == below + counts[thread] ? 0 : wanted - below;
    }
    barrier();
    if (wanted == 0) continue;
    prefix |= uint64_t(digit) << shift;
    wanted = still_wanted;
    if (wanted == 0) state.threshold = min(state.threshold, prefix | (uint64_t(1) << shift) - 1);
  }

  if (thread == 0) kept = 0;
  barrier();
  for (uint i = thread; i < found; i += kTrimThreads) {
    if (keys.at[i] > state.threshold) continue;
    const uint slot = atomicAdd(kept, 1);
    if (slot < job.most) best.at[slot] = keys.at[i];
  }
  memoryBarrierBuffer();
  barrier();
  for (uint i = thread; i < min(kept, job.most); i += kTrimThreads) keys.at[i] = best.at[i];
  if (thread != 0) return;
  if (key_bound(state.threshold) < state.limit) state.limit = key_bound(state.threshold);
  if (state.found > job.capacity) state.overflowed = 1;
  state.found = kept;
  QueryStates(job.states).at[query] = state;
}
