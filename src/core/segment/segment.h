// A segment: up to kMaxSegmentRows rows of one shape, packed for the kernels.
//
// Its bytes are a prefix for the host, which starts with the header and is padded to 64 bytes, then
// the blocks for a device. They never change once written, and hold no row identities: a row is
// known by its slot. vector_segment.h and sequence_segment.h have the two layouts.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "src/core/segment/row.h"

namespace akin {

inline constexpr uint32_t kMaxSegmentRows = 16384;

/// Whether rows of this shape have data, and their segments bytes.
inline bool is_packed_shape(Shape shape) {
  return shape.kind == Kind::kDense || shape == kSequenceShape;
}

/// Random, and so unique across indexes, databases, rebuilds and standbys.
using SegmentId = std::array<uint32_t, 4>;

SegmentId random_id();

struct SegmentHeader {
  Shape shape;
  uint32_t rows;
  SegmentId centre_id;  ///< vector segments with the same one share a quantised query
  // For vectors in cells.
  uint32_t cells = 0;
  uint32_t axes = 0;
  SegmentId model_id = {};  ///< segments with the same one have the same projection
  float least_norm = 0;     ///< of the rows, or beyond
  float greatest_norm = 0;
};

inline size_t padded(size_t bytes) {
  return (bytes + 63) / 64 * 64;
}

/// The length of a prefix that has `bytes` after its header.
inline size_t padded_prefix(size_t bytes) {
  return padded(sizeof(SegmentHeader) + bytes);
}

/// A segment whose prefix is in the host's memory, and whose blocks are in a device's.
struct PlacedSegment {
  Bytes prefix;
  const std::byte* blocks;

  const SegmentHeader& header() const {
    return *reinterpret_cast<const SegmentHeader*>(prefix.data());
  }
  template <class T>
  std::span<const T> after_header(size_t count) const {
    return {reinterpret_cast<const T*>(prefix.data() + sizeof(SegmentHeader)), count};
  }
};

/// A segment where it lies, in the host's memory. Throws if its length or its prefix is wrong.
PlacedSegment view_segment(Bytes bytes);

}  // namespace akin
