// Turns a stream of rows into segments, within a memory budget. Rows of each shape are packed
// apart.
#pragma once

#include <map>

#include "src/core/segment/codec.h"

namespace akin {

class Packer {
 public:
  /// A budget too small for one block of rows is exceeded by that much.
  explicit Packer(size_t budget_bytes) : budget_(budget_bytes) {}

  /// Returns a segment if this row completes one. A segment is valid until the next call.
  const PackedSegment* add(uint64_t label, const Row& row);

  /// Returns a segment of the rows that are left, or null when there are none.
  const PackedSegment* flush();

 private:
  using Bin = std::pair<Shape, int>;
  struct Group {
    RowBatch batch;
    size_t working_bytes = 0;
  };

  const PackedSegment* pack(Bin bin);

  size_t budget_;
  size_t held_bytes_ = 0;
  std::map<Bin, Group> groups_;
  PackedSegment packed_;
};

}  // namespace akin
