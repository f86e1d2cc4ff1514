// A segment: up to kMaxSegmentRows rows of one shape, packed for the kernels.
//
// Its bytes are a prefix for the host, which starts with the header and is padded to 64 bytes, then
// the blocks for a device. They never change once written, and hold no row identities: a row is
// known by its slot. vector_segment.h and sequence_segment.h have the two layouts.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "src/core/dense/vector.h"

namespace akin {

using Bytes = std::span<const std::byte>;

inline constexpr uint32_t kMaxSegmentRows = 16384;
/// Longer sequences are aligned one by one.
inline constexpr size_t kMaxPackedLength = 64000;

// A row's shape is its dimensions if it is a vector, and otherwise one of these.
inline constexpr uint32_t kNullShape = 0;
inline constexpr uint32_t kSequenceShape = 0xFFFE;
inline constexpr uint32_t kLongSequenceShape = 0xFFFF;

inline bool is_vector_shape(uint32_t shape) {
  return shape >= 1 && shape <= kMaxDims;
}

/// Whether rows of this shape have data, and their segments bytes.
inline bool is_packed_shape(uint32_t shape) {
  return is_vector_shape(shape) || shape == kSequenceShape;
}

struct Row {
  uint32_t shape = kNullShape;
  Bytes data = {};  ///< float32 values, or letters

  static Row of(Floats values) {
    return {static_cast<uint32_t>(values.size()), std::as_bytes(values)};
  }
  Floats floats() const {
    return {reinterpret_cast<const float*>(data.data()), data.size() / sizeof(float)};
  }
  std::string_view letters() const {
    return {reinterpret_cast<const char*>(data.data()), data.size()};
  }
};

/// Random, and so unique across indexes, databases, rebuilds and standbys.
using SegmentId = std::array<uint32_t, 4>;

SegmentId random_id();

struct SegmentHeader {
  uint32_t shape;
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
