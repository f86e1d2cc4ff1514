// A segment of sequences. Its slots are in order of falling length, and its prefix holds those
// lengths. Its blocks are the batches of kernels/alignment.h: 64 neighbours interleaved, or a
// sequence alone where that would be mostly padding. The lengths alone decide which.
#pragma once

#include "kernels/alignment.h"
#include "src/core/segment/segment.h"

namespace akin {

using Lengths = std::span<const uint16_t>;

/// Longer sequences lie alone. The format of an index depends on this.
inline constexpr size_t kMaxInterleavedLength = 8192;

inline size_t sequence_prefix_bytes(uint32_t rows) {
  return padded_prefix(rows * sizeof(uint16_t));
}

inline Lengths lengths_of(const PlacedSegment& segment) {
  return segment.after_header<uint16_t>(segment.header().rows);
}

size_t sequence_block_bytes(Lengths lengths);

/// In the order of their slots.
std::vector<kernels::Batch> batches_of(const PlacedSegment& segment);

/// Replaces `bytes` by the segment of these letter codes, which come longest first.
void encode_sequences(std::span<const kernels::Residues> sequences, std::vector<std::byte>& bytes);

}  // namespace akin
