#include "src/pg/index/tail.h"

#include "kernels/codes.h"

namespace akin::pg {
namespace {

// Every query reads the whole tail, and every sealing adds a segment; these balance the two.
constexpr uint64 kFullBytes = uint64{1} << 21;
constexpr uint32 kFullRows = 4096;

}  // namespace

void append_to_tail(Relation index, Meta& meta, const ItemPointerData& tid, Floats values) {
  const TailHeader header{tid, static_cast<uint16>(values.size())};
  const size_t bytes = sizeof header + header.value_bytes();
  auto* record = static_cast<std::byte*>(palloc0(bytes));
  std::memcpy(record, &header, sizeof header);
  std::ranges::copy(std::as_bytes(values), record + sizeof header);
  append_to_chain(index, meta, PageKind::kTail, {record, bytes});
  pfree(record);
  ++meta.tail_rows;
}

bool tail_is_full(const Meta& meta) {
  return meta.tail_rows % kernels::kBlockRows == 0 &&
         (meta.tail.bytes >= kFullBytes || meta.tail_rows >= kFullRows);
}

void reset_tail(Meta& meta) {
  meta.tail_rows = 0;
  meta.tail.bytes = 0;
  ++meta.tail.stamp;
}

bool TailReader::next() {
  while (!chain_.at_end() && !overtaken_) {
    overtaken_ = !chain_.read(&header_, sizeof header_);
    if (overtaken_) break;
    if (header_.dims > kMaxDims) report_damage(index_, kMetaBlock);
    const bool live = ItemPointerIsValid(&header_.tid);
    overtaken_ = !chain_.read(live ? values_ : nullptr, header_.value_bytes());
    if (live && !overtaken_) return true;
  }
  chain_.close();
  return false;
}

}  // namespace akin::pg
