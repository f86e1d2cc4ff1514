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

/// The lower and the upper bound.
vec2 squared_distance(PointTerms point, RowTerms row, int code_product) {
  precise float squares = point.norm * point.norm + kSquareUnderflow + row.norm * row.norm;
  precise float estimate = squares - float(code_product) * (2 * point.scale) * row.scale;
  precise float slack = (2 * point.norm) * row.error + (2 * point.error) * row.code_norm +
                        (kRoundingSlack * squares + 2 * kSquareUnderflow);
  precise float low = estimate - slack;
  precise float high = estimate + slack;
  return vec2(low > 0 ? low : 0, high < INFINITY ? high : INFINITY);
}

/// Bounds are never negative, so their bits sort as they do, and an integer minimum serves.
void lower_shortlist(uint position, Shortlist to) {
  const vec3 bounds = vec3(to.floor, to.ceiling, to.rest);
  [[unroll]] for (uint i = 0; i < 3; ++i) {
    if (bounds[i] < INFINITY) atomicMin(Words(job.shortlists).at[3 * position + i], floatBitsToUint(bounds[i]));
  }
}

void main() {
  const uint position = gl_GlobalInvocationID.x;
  if (position >= job.count) return;
  const uint place = gl_WorkGroupID.y;
  const uint number = kVariant == kContacts ? Words(job.blocks).at[place] : place;
  const Address block = block_at(job.panel, number, job.dims);
  const uint rows = min(job.rows - number * kBlockRows, kBlockRows);
  const uint pick = kVariant == kContacts ? position : Words(job.picks).at[position];
  const Address record = job.points + Address(pick) * (16 + 4 * steps_for(job.dims));
  const PointTerms point = Point(record).at[0];

  float ceiling = kVariant == kShortlistMasks ? Shortlists(job.shortlists).at[position].ceiling : INFINITY;
  float least = INFINITY;
  uint64_t possible = 0;
  uint64_t certain = 0;
  for (uint first = 0; first < rows; first += kQuarterRows) {
    ivec4 sums[4];
    multiply(block, first, record + 16, job.dims, sums);
    [[dont_unroll]] for (uint row = first; row < min(rows, first + kQuarterRows); ++row) {
      const vec2 bounds = squared_distance(point, terms_of(block, row), sums[row / 4 % 4][row % 4]);
      const uint64_t bit = uint64_t(1) << row;
      if (kVariant == kContacts) {
        if (bounds.x <= Floats(job.reaches).at[place * kBlockRows + row]) possible |= bit;
        if (bounds.y <= job.certain_reach) certain |= bit;
      } else if (kVariant == kShortlistBounds) {
        least = min(least, bounds.x);
        ceiling = min(ceiling, bounds.y);
      } else if (bounds.x > ceiling) {
        least = min(least, bounds.x);
      } else {
        possible |= bit;
      }
    }
  }

  if (kVariant == kContacts) {
    AllContacts(job.contacts).at[place * job.count + position] = Contacts(possible, certain);
  } else if (kVariant == kShortlistBounds) {
    lower_shortlist(position, Shortlist(least, ceiling, INFINITY));
  } else {
    lower_shortlist(position, Shortlist(INFINITY, INFINITY, least));
    Longs(job.candidates).at[position * gl_NumWorkGroups.y + place] = possible;
  }
}
