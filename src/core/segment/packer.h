// Turns a stream of rows into segments, within a memory budget. Rows of each shape are packed
// apart.
#pragma once

#include <map>

#include "src/core/dense/vector_segment.h"

namespace akin {

struct PackedSegment {
  Shape shape = kNullShape;
  std::vector<std::byte> bytes;  ///< none for a shape that is not packed
  std::vector<uint64_t> labels;  ///< the caller's name for the row in each slot
};

class Packer {
 public:
  /// A budget too small for one block of rows is exceeded by that much.
  explicit Packer(size_t budget_bytes) : budget_(budget_bytes) {}

  /// Offers the centre of an earlier segment of vectors for reuse. It needs only the prefix.
  void suggest(const PlacedSegment& segment);

  /// Returns a segment if this row completes one. A segment is valid until the next call.
  /// A sequence that is `encoded` has letter codes in place of letters.
  const PackedSegment* add(uint64_t label, const Row& row, bool encoded = false);

  /// Returns a segment of the rows that are left, or null when there are none.
  const PackedSegment* flush();

 private:
  using Bin = std::pair<Shape, int>;
  struct Group {
    Centre centre;
    std::vector<std::byte> data;
    std::vector<uint16_t> lengths;  // of sequences
    std::vector<uint64_t> labels;
    size_t working_bytes = 0;
  };

  const PackedSegment* pack(Bin bin);
  void pack_sequences(const Group& group);

  size_t budget_;
  size_t held_bytes_ = 0;
  std::map<Bin, Group> groups_;
  PackedSegment packed_;
};

}  // namespace akin
