// What a codec is given when an index's segments of one shape are to change.
#pragma once

#include <optional>

#include "src/core/execution_context.h"
#include "src/core/segment/segment_set.h"
#include "src/core/temp_file.h"

namespace akin {

/// Takes a segment, which lasts until it returns.
using EmitSegment = std::function<void(const PackedSegment&)>;

struct Upkeep {
  ExecutionContext& work;
  const SegmentSet& segments;  ///< all of the shape; none of them goes meanwhile
  SegmentReader& reader;       ///< into the host's memory
  /// Fills `labels` from the slot `first` on, with kDeadLabel for a dead row.
  std::function<void(const SetMember&, uint32_t first, std::span<uint64_t> labels)> read_labels;
  EmitSegment emit;
  MakeTempFile make_file;

  std::vector<uint64_t> labels_of(const RowRange& range) const {
    std::vector<uint64_t> labels(range.rows());
    read_labels(segments[range.segment], range.first, labels);
    return labels;
  }
};

/// One step of upkeep, which replaces a few segments by others with the same live rows.
struct Rewrite {
  std::vector<uint32_t> segments;  ///< positions in the set
  uint64_t rows = 0;               ///< about how many it writes
};

/// What a codec needs in order to encode a row by itself, such as the centre of the vectors. An
/// index keeps one for each shape.
using Quantiser = std::vector<std::byte>;

/// A row of an index's tail.
struct NewRow {
  uint64_t label;
  Bytes quantiser;  ///< that encoded it; none if the data is a Row's
  Bytes data;       ///< aligned to four bytes
};

}  // namespace akin
