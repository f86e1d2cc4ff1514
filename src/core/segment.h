// A segment: up to kMaxSegmentRows vectors of one dimension, quantised around one centre.
//
// Its bytes are a header, the centre, padding to 64 bytes, and the blocks of kernels/codes.h. They
// never change once written, and hold no row identities: a row is known by its slot.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "src/core/vector.h"

namespace akin {

inline constexpr uint32_t kMaxSegmentRows = 16384;

/// Random, and so unique across indexes, databases, rebuilds and standbys.
using SegmentId = std::array<uint32_t, 4>;

SegmentId random_id();

struct Centre {
  SegmentId id = {};  ///< segments with the same id share one quantised query
  std::vector<float> values;
};

struct SegmentHeader {
  uint32_t dims;
  uint32_t rows;
  SegmentId centre_id;
};

/// The length of the header and centre together, which is where the blocks start.
size_t segment_prefix_bytes(uint32_t dims);
size_t segment_bytes(uint32_t dims, uint32_t rows);

/// Points into a segment's bytes.
struct SegmentView {
  /// Throws if the bytes do not have the length that their header implies.
  explicit SegmentView(std::span<const std::byte> bytes);

  SegmentHeader header = {};
  Floats centre;
  std::span<const std::byte> blocks;
};

/// Reads the centre from a segment's first segment_prefix_bytes(dims).
Centre read_centre(std::span<const std::byte> prefix, uint32_t dims);

/// Replaces `bytes` by the segment of `rows`, which lie one after another.
void encode_segment(Floats rows, const Centre& centre, std::vector<std::byte>& bytes);

}  // namespace akin
