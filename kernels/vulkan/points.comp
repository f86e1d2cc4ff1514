#version 460
// The kernels of kernels/points.h. A thread takes one point and one block of rows.

#include "common.glsl"
#include "codes.glsl"

layout(local_size_x = kGroupPoints) in;

const uint kShortlistBounds = 0;
const uint kShortlistMasks = 1;
const uint kContacts = 2;

POINTER(Point, PointTerms, 4);
POINTER(Shortlists, Shortlist, 4);
POINTER(AllContacts, Contacts, 8);

ARGUMENTS(PointsArguments, job);

/// Bounds are never negative, so their bits sort as they do, and an integer minimum serves.
void lower(uint position, uint member, float to) {
  if (to < INFINITY) atomicMin(Words(job.shortlists + position * sizeof(Shortlist) + member).at[0], floatBitsToUint(to));
}

void main() {
  const uint position = gl_GlobalInvocationID.x;
  if (position >= job.count) return;
  const uint place = gl_WorkGroupID.y;
  const uint number = kVariant == kContacts ? Words(job.blocks).at[place] : place;
  const Address block = block_at(job.panel, number, job.dims);
  const uint rows = min(job.rows - number * kBlockRows, kBlockRows);
  const uint pick = kVariant == kContacts ? position : Words(job.picks).at[position];
  const Address record = job.points + Address(pick) * (sizeof(PointTerms) + 4 * steps_for(job.dims));
  const PointTerms point = Point(record).at[0];

  float ceiling = kVariant == kShortlistMasks ? Shortlists(job.shortlists).at[position].ceiling : INFINITY;
  float least = INFINITY;
  uint64_t possible = 0;
  uint64_t certain = 0;
  for (uint first = 0; first < rows; first += kQuarterRows) {
    ivec4 sums[4];
    multiply(block, first, record + sizeof(PointTerms), 1, job.dims, sums);
    [[dont_unroll]] for (uint row = first; row < min(rows, first + kQuarterRows); ++row) {
      const Interval bounds = squared_distance(point, terms_of(block, row), sums[row / 4 % 4][row % 4]);
      const uint64_t bit = uint64_t(1) << row;
      if (kVariant == kContacts) {
        if (bounds.low <= Floats(job.reaches).at[place * kBlockRows + row]) possible |= bit;
        if (bounds.high <= job.certain_reach) certain |= bit;
      } else if (kVariant == kShortlistBounds) {
        least = min(least, bounds.low);
        ceiling = min(ceiling, bounds.high);
      } else if (bounds.low > ceiling) {
        least = min(least, bounds.low);
      } else {
        possible |= bit;
      }
    }
  }

  if (kVariant == kContacts) {
    AllContacts(job.contacts).at[place * job.count + position] = Contacts(possible, certain);
  } else if (kVariant == kShortlistBounds) {
    lower(position, offsetof(Shortlist, floor), least);
    lower(position, offsetof(Shortlist, ceiling), ceiling);
  } else {
    lower(position, offsetof(Shortlist, rest), least);
    Longs(job.candidates).at[position * gl_NumWorkGroups.y + place] = possible;
  }
}
