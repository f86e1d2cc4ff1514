#include "src/pg/index/tail.h"

#include "src/pg/boundary.h"
#include "src/pg/index/segments.h"

namespace akin::pg {
namespace {

// Every query reads the whole tail, and every sealing adds a segment; these balance the two.
constexpr uint64 kFullBytes = uint64{1} << 21;
constexpr uint32 kFullRows = 4096;

/// Offers the newest centre for rows of `dims`, so that a query is quantised once for them all.
void suggest_centre(Relation index, const Meta& meta, uint32 dims, Packer& packer) {
  auto& directory = *make_owned<Directory>();
  read_directory(index, meta, directory);
  const auto newest = std::find_if(directory.rbegin(), directory.rend(), [dims](const auto& entry) {
    return entry.shape == Shape::dense(dims);
  });
  if (newest == directory.rend()) return;
  const size_t bytes = padded_prefix(dims * sizeof(float));
  const std::span prefix(static_cast<std::byte*>(palloc(bytes)), bytes);
  read_segment(index, *newest, prefix);
  packer.suggest({prefix, nullptr});
}

}  // namespace

void append_to_tail(Relation index, Meta& meta, const ItemPointerData& tid, const Row& row) {
  const TailHeader header{tid, TailHeader::code_of(row.shape)};
  const auto length = static_cast<uint32>(row.data.size());
  const size_t bytes = sizeof header + sizeof length + TailHeader::padded(length);
  auto* record = static_cast<std::byte*>(palloc0(bytes));
  std::memcpy(record, &header, sizeof header);
  std::memcpy(record + sizeof header, &length, sizeof length);
  std::ranges::copy(row.data, record + sizeof header + sizeof length);
  append_to_chain(index, meta, PageKind::kTail, {record, bytes});
  pfree(record);
  ++meta.tail_rows;
}

bool tail_is_full(const Meta& meta) {
  return meta.tail_rows % kernels::kBlockRows == 0 &&
         (meta.tail.bytes >= kFullBytes || meta.tail_rows >= kFullRows);
}

void seal_tail(Relation index, Meta& meta) {
  Assert(is_sole_writer(index));  // so nothing overtakes the reader below
  Packer& packer = *make_owned<Packer>(kTailPackingBytes);
  Shape shape = kNullShape;
  for (TailReader tail(index, meta); tail.next();) {
    shape = std::max(shape, tail.row().shape);
    if (const PackedSegment* segment = packer.add(label_of(tail.tid()), tail.row())) {
      write_segment(index, meta, *segment);
    }
  }
  if (shape.kind == Kind::kDense) suggest_centre(index, meta, shape.dims, packer);
  while (const PackedSegment* segment = packer.flush()) write_segment(index, meta, *segment);
  meta.tail_rows = 0;
  meta.tail.bytes = 0;
  ++meta.tail.stamp;
}

bool TailReader::next() {
  while (!chain_.at_end() && !overtaken_) {
    overtaken_ = !chain_.read(&header_, sizeof header_) || !chain_.read(&bytes_, sizeof bytes_);
    if (overtaken_) break;
    if (bytes_ > kMaxRowBytes ||
        (header_.shape().kind == Kind::kDense && bytes_ != header_.shape().dims * sizeof(float))) {
      report_damage(index_, kMetaBlock);
    }
    const bool live = ItemPointerIsValid(&header_.tid);
    overtaken_ = !chain_.read(live ? data_ : nullptr, TailHeader::padded(bytes_));
    if (live && !overtaken_) return true;
  }
  chain_.close();
  return false;
}

}  // namespace akin::pg
