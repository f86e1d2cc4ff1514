#include "src/core/sequence/sequence_segment.h"

#include <cassert>
#include <numeric>

#include "kernels/cpu/align/batch.h"

namespace akin {
namespace {

using kernels::kBatchColumns;
using kernels::kBatchLanes;

/// SIMD across targets is about this many times as fast as within a pair.
constexpr size_t kWorthPadding = 4;

/// Calls visit(first slot, count, offset, columns) for each batch, with no columns for a sequence
/// that is alone. Returns the length of the blocks.
template <class Visit>
size_t for_each_batch(Lengths lengths, Visit visit) {
  size_t offset = 0;
  for (size_t first = 0; first < lengths.size();) {
    const Lengths next =
        lengths.subspan(first, std::min<size_t>(kBatchLanes, lengths.size() - first));
    const size_t longest = next.front();
    const auto are_enough = [longest](size_t residues) {
      return residues * kWorthPadding >= longest * kBatchLanes;
    };
    // Every search comes through here, and the shortest length nearly always settles it.
    const bool interleaved = longest > 0 && longest <= kMaxInterleavedLength &&
                             (are_enough(next.size() * next.back()) ||
                              are_enough(std::reduce(next.begin(), next.end(), size_t{0})));
    const size_t columns =
        interleaved ? (longest + kBatchColumns - 1) / kBatchColumns * kBatchColumns : 0;
    const size_t count = interleaved ? next.size() : 1;
    visit(first, count, offset, columns);
    offset +=
        (std::max(longest, columns * kBatchLanes) + kBatchLanes - 1) / kBatchLanes * kBatchLanes;
    first += count;
  }
  return offset + kBatchLanes;
}

}  // namespace

size_t sequence_block_bytes(Lengths lengths) {
  return for_each_batch(lengths, [](auto... /*batch*/) {});
}

std::vector<kernels::Batch> batches_of(Lengths lengths, const std::byte* blocks) {
  std::vector<kernels::Batch> batches;
  for_each_batch(lengths, [&](size_t first, size_t count, size_t offset, size_t columns) {
    batches.push_back({reinterpret_cast<const uint8_t*>(blocks) + offset,
                       columns == 0 ? 1 : kBatchLanes, lengths.subspan(first, count)});
  });
  return batches;
}

void encode_sequences(std::span<const kernels::Residues> sequences, PackedSegment& segment) {
  std::vector<uint16_t> lengths(sequences.size());
  std::ranges::transform(sequences, lengths.begin(), &kernels::Residues::size);
  assert(std::ranges::equal(sequences, lengths, {}, &kernels::Residues::size));
  assert(std::ranges::is_sorted(lengths, std::greater()));
  assert(segment.shape == kSequenceShape && segment.labels.size() == sequences.size());
  segment.lay_out({}, {{kLengthsSection, std::span(lengths).size_bytes()}},
                  {{kResiduesSection, sequence_block_bytes(lengths)}});
  std::ranges::copy(lengths, segment.array<uint16_t>(kLengthsSection).begin());
  uint8_t* blocks = segment.array<uint8_t>(kResiduesSection).data();
  for_each_batch(lengths, [&](size_t first, size_t count, size_t offset, size_t columns) {
    uint8_t* batch = blocks + offset;
    if (columns == 0) {
      std::ranges::copy(sequences[first], batch);
    } else {
      kernels::cpu::interleave(sequences.subspan(first, count), columns, batch);
    }
  });
}

}  // namespace akin
