#include "src/core/ivf/row_sample.h"

#include "src/core/ivf/gathered_rows.h"
#include "src/core/ivf/inverted_file.h"

namespace akin {

using kernels::kBlockRows;

void sample_rows(const Upkeep& upkeep, size_t count, bool (*accepts)(uint64_t label),
                 const std::function<void(uint32_t, uint32_t, Floats)>& visit) {
  const InvertedFile& file = *upkeep.segments.inverted_file();
  uint64_t rows = 0;
  for (const RowRange& range : file.in_cells()) rows += range.rows();
  const size_t bytes = kernels::block_bytes(file.dims());
  std::vector<float> vector(file.dims());
  uint64_t before = 0;
  uint64_t place = 0;
  for (const RowRange& range : file.in_cells()) {
    upkeep.work.pause();
    const auto next_slot = [&] { return range.first + place * rows / count - before; };
    const SetMember& member = file[range.segment];
    std::vector<uint64_t> labels;
    for (uint32_t slot = range.first; place < count && next_slot() < range.last; ++place, ++slot) {
      if (labels.empty()) labels = upkeep.labels_of(range);
      const auto serves = [&](uint64_t label) { return label != kDeadLabel && accepts(label); };
      slot = std::max<uint32_t>(slot, next_slot());
      while (slot < range.last && !serves(labels[slot - range.first])) ++slot;
      if (slot >= range.last) continue;

      const std::byte* block = upkeep.reader.read(
          member.number, member.head.section(kCodesSection).offset + slot / kBlockRows * bytes,
          bytes);
      GatheredRows row(copy_centre(member, upkeep.reader));
      row.add(kDeadLabel, {member.head.bytes(), block}, slot % kBlockRows);
      row.view().decode(0, vector.data());
      visit(range.segment, slot, vector);
      upkeep.reader.release();
    }
    before += range.rows();
  }
}

}  // namespace akin
