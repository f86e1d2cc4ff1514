// One product of several queries with several segments, on any device. The engine and a backend
// that works alone both search through here.
#pragma once

#include <tuple>

#include "kernels/device.h"
#include "src/core/query.h"
#include "src/core/segment.h"

namespace akin {

using kernels::Selection;
using kernels::Timing;

/// A row that may be near. Candidates sort by bound.
struct Candidate {
  float bound;
  uint32_t segment;
  uint32_t slot;

  bool operator<(const Candidate& other) const {
    return std::tie(bound, segment, slot) < std::tie(other.bound, other.segment, other.slot);
  }
};

/// A segment whose blocks are in a device's memory, and whose centre is in the host's.
struct PlacedSegment {
  SegmentHeader header;
  Floats centre;
  const std::byte* blocks;
};

struct Search {
  Query query;
  Selection selection;
};

struct SearchResults {
  /// For each search, ascending. `segment` is a position among the segments that were given.
  std::vector<std::vector<Candidate>> candidates;
  Timing timing;
};

/// There is at least one segment, and all have the dimensions of all the queries.
SearchResults search(kernels::Device& device, std::span<const PlacedSegment> segments,
                     std::span<const Search> searches);

}  // namespace akin
