// Turns a stream of rows into segments, within a memory budget. Rows of each dimension are packed
// apart; a NULL is a row of no dimensions, and its segments have no bytes.
#pragma once

#include <map>

#include "src/core/segment.h"

namespace akin {

struct PackedSegment {
  uint32_t dims = 0;
  std::vector<std::byte> bytes;
  std::vector<uint64_t> labels;  ///< the caller's name for the row in each slot
};

class Packer {
 public:
  /// A budget too small for one block of rows is exceeded by that much.
  explicit Packer(size_t budget_bytes) : budget_(budget_bytes) {}

  /// Offers the centre of earlier segments for reuse.
  void suggest(Centre centre);

  /// Returns a segment if this row completes one. A segment is valid until the next call.
  const PackedSegment* add(uint64_t label, Floats row);

  /// Returns a segment of the rows that are left, or null when there are none.
  const PackedSegment* flush();

 private:
  struct Group {
    Centre centre;
    std::vector<float> rows;
    std::vector<uint64_t> labels;
  };

  uint32_t capacity(uint32_t dims) const;
  const PackedSegment* pack(uint32_t dims);

  size_t budget_;
  size_t held_bytes_ = 0;
  std::map<uint32_t, Group> groups_;
  PackedSegment packed_;
};

}  // namespace akin
