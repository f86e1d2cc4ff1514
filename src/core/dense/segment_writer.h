// Writes each sort of segment that vector_segment.h describes. The codes are copied as they are.
// Nothing here is shared or pauses, so several threads may each write a segment.
#pragma once

#include "src/core/ivf/axes.h"
#include "src/core/ivf/coarse_kmeans.h"

namespace akin {

/// A row that has been given a cell.
struct AssignedRow {
  RegionId region;
  uint32_t cell;
  uint32_t row;
  float to_region;  ///< at least its distance from the centroid
  float to_cell;
};

RegionId random_region_id();

/// Of `rows`, which lie one after another and have the segment's labels.
void write_vectors(Floats rows, const Centre& centre, PackedSegment& segment);

void write_loose(const EncodedRows& input, Picks rows, PackedSegment& segment);

void write_base(const EncodedRows& input, const Axes& axes, RegionId id, const Region& region,
                PackedSegment& segment);

/// `rows` are sorted by region and cell.
void write_delta(const EncodedRows& input, const Axes& axes, uint32_t level,
                 std::span<const AssignedRow> rows, PackedSegment& segment);

/// There are some.
void write_axes(const Axes& axes, PackedSegment& segment);

/// At least the distance between two rows, from vectors that are each up to some error from one.
float distance_at_most(Floats a, Floats b, float errors);

}  // namespace akin
