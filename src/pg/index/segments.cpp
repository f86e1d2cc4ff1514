#include "src/pg/index/segments.h"

#include "src/pg/index/chain.h"
#include "src/pg/index/space.h"

namespace akin::pg {
namespace {

void write_page(Relation index, BlockNumber block, PageLabel label,
                std::span<const std::byte> bytes) {
  CHECK_FOR_INTERRUPTS();
  PageEdit edit = PageEdit::blank(index, block, label);
  edit.write(0, bytes);
  edit.finish();
}

}  // namespace

DirectoryEntry write_pages(Relation index, Meta& meta, const PackedSegment& segment) {
  DirectoryEntry entry{random_id(), 0, segment.shape, static_cast<uint32>(segment.labels.size()),
                       static_cast<uint32>(segment.bytes.size())};
  Assert(entry.rows > 0 && entry.rows <= kMaxSegmentRows);
  BlockNumber block = entry.first = allocate_pages(index, meta, entry.pages());
  const std::span<const std::byte> bytes = segment.bytes;
  for (size_t at = 0; at < bytes.size(); at += kPageCapacity) {
    write_page(index, block++, {PageKind::kCodes, entry.id[0]},
               bytes.subspan(at, std::min(kPageCapacity, bytes.size() - at)));
  }
  for (size_t first = 0; first < entry.rows; first += kTidsPerPage) {
    ItemPointerData tids[kTidsPerPage];
    const size_t count = std::min(kTidsPerPage, entry.rows - first);
    std::ranges::transform(std::span(segment.labels).subspan(first, count), tids, tid_of_label);
    write_page(index, block++, {PageKind::kTids, entry.id[0]},
               std::as_bytes(std::span(tids, count)));
  }
  Assert(block == entry.first + entry.pages());
  return entry;
}

void write_segment(Relation index, Meta& meta, const PackedSegment& segment, bool arranged) {
  DirectoryEntry entry = write_pages(index, meta, segment);
  entry.arranged = arranged ? 1 : 0;
  append_to_chain(index, meta, PageKind::kDirectory, std::as_bytes(std::span(&entry, 1)));
}

void read_directory(Relation index, const Meta& meta, Directory& directory) {
  directory.resize(meta.directory.bytes / sizeof(DirectoryEntry));
  ChainReader reader(index, meta, PageKind::kDirectory);
  const bool whole = reader.read(directory.data(), directory.size() * sizeof(DirectoryEntry));
  reader.close();
  const auto in_range = [&meta](const DirectoryEntry& entry) {
    return is_packed_shape(entry.shape) == (entry.bytes != 0) && entry.rows > 0 &&
           entry.rows <= kMaxSegmentRows && entry.first < meta.allocated &&
           entry.first_tid_block() < meta.allocated;
  };
  if (!whole) report_reused_page(index, meta.directory.first);
  if (!std::ranges::all_of(directory, in_range)) report_damage(index, meta.directory.first);
}

void read_segment(Relation index, const DirectoryEntry& entry, std::span<std::byte> bytes,
                  size_t offset) {
  // The engine keeps these bytes, so they need not stay in the shared buffers too.
  constexpr size_t kLargeBytes = size_t{1} << 20;
  BufferAccessStrategy strategy =
      bytes.size() > kLargeBytes ? GetAccessStrategy(BAS_BULKREAD) : nullptr;
  BlockNumber block = entry.first + offset / kPageCapacity;
  for (offset %= kPageCapacity; !bytes.empty(); ++block, offset = 0) {
    CHECK_FOR_INTERRUPTS();
    const Buffer buffer =
        lock_page(index, block, {PageKind::kCodes, entry.id[0]}, Access::kVerify, strategy);
    const std::byte* contents = contents_of(BufferGetPage(buffer));
    const auto* header = reinterpret_cast<const SegmentHeader*>(contents);
    if (block == entry.first && (header->shape != entry.shape || header->rows != entry.rows)) {
      report_damage(index, block);
    }
    const size_t length = std::min(bytes.size(), kPageCapacity - offset);
    std::memcpy(bytes.data(), contents + offset, length);
    UnlockReleaseBuffer(buffer);
    bytes = bytes.subspan(length);
  }
  FreeAccessStrategy(strategy);
}

Buffer lock_tid_page(Relation index, const DirectoryEntry& entry, uint32 slot, Access access,
                     BufferAccessStrategy strategy) {
  Assert(slot < entry.rows);
  return lock_page(index, entry.first_tid_block() + slot / kTidsPerPage,
                   {PageKind::kTids, entry.id[0]}, access, strategy);
}

void read_labels(Relation index, const DirectoryEntry& entry, std::vector<uint64_t>& labels) {
  labels.resize(entry.rows);
  for (uint32 first = 0; first < entry.rows; first += kTidsPerPage) {
    const Buffer buffer = lock_tid_page(index, entry, first, Access::kVerify);
    const std::span tids(tids_of(BufferGetPage(buffer)),
                         std::min<size_t>(kTidsPerPage, entry.rows - first));
    std::ranges::transform(tids, &labels[first], label_of);
    UnlockReleaseBuffer(buffer);
  }
}

ItemPointerData read_tid(Relation index, const DirectoryEntry& entry, uint32 slot) {
  const Buffer buffer = lock_tid_page(index, entry, slot, Access::kSkipChecksum);
  const ItemPointerData tid = tids_of(BufferGetPage(buffer))[slot % kTidsPerPage];
  UnlockReleaseBuffer(buffer);
  return tid;
}

}  // namespace akin::pg
