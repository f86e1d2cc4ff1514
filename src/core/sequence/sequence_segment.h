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

inline constexpr SectionType kLengthsSection{1};   ///< in the prefix
inline constexpr SectionType kResiduesSection{2};  ///< the blocks

size_t sequence_block_bytes(Lengths lengths);

/// In the order of their slots.
std::vector<kernels::Batch> batches_of(Lengths lengths, const std::byte* blocks);

/// Writes the bytes of a segment that has a label for each of these sequences. They are letter
/// codes, and come longest first.
void encode_sequences(std::span<const kernels::Residues> sequences, PackedSegment& segment);

}  // namespace akin
