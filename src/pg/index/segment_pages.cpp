#include "src/pg/index/segment_pages.h"

extern "C" {
#include <utils/memutils.h>
}

namespace akin::pg {
namespace {

/// More than this is read for a cache to keep, so it need not stay in the shared buffers too.
constexpr size_t kBulkBytes = size_t{1} << 20;

BufferAccessStrategy ring() {
  static BufferAccessStrategy kept = nullptr;
  if (kept != nullptr) return kept;
  MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
  call_server([] { kept = make_small_ring(); });
  MemoryContextSwitchTo(caller);
  return kept;
}

size_t tid_offset(const SegmentHeader& header, uint32 slot) {
  return (kernels::groups_for(header.bytes, sizeof(ItemPointerData)) + slot) *
         sizeof(ItemPointerData);
}

}  // namespace

size_t SegmentPages::pages_for(const SegmentHeader& header) {
  return kernels::groups_for(tid_offset(header, header.rows), kPageCapacity);
}

SegmentPages::SegmentPages(const SegmentId& id, Bytes head, std::span<const Extent> extents)
    : id_(id), head_(head.begin(), head.end()), extents_(extents.begin(), extents.end()) {
  view_head(head_);
  uint64 pages = 0;
  for (const Extent& extent : extents) ends_.push_back(pages += extent.count);
  require_sound(pages == pages_for(header()));
}

SegmentPages SegmentPages::write(Relation index, FreeSpace& space, const PackedSegment& segment) {
  const SegmentId id = random_id();
  const SegmentHead head(segment.bytes.data());
  // The last page of bytes goes on with the TIDs.
  const size_t whole = segment.bytes.size() / kPageCapacity * kPageCapacity;
  const Bytes last = Bytes(segment.bytes).subspan(whole);
  std::vector<std::byte> rest(last.begin(), last.end());
  rest.resize(tid_offset(head.header(), head.header().rows) - whole);
  std::ranges::transform(
      segment.labels,
      reinterpret_cast<ItemPointerData*>(rest.data() + (tid_offset(head.header(), 0) - whole)),
      tid_of_label);

  std::vector<Extent> extents;
  uint32 page = 0;
  for (const BlockNumber block : space.take(pages_for(head.header()))) {
    check_for_interrupts();
    const size_t at = page * kPageCapacity;
    const Bytes bytes =
        at < whole ? Bytes(segment.bytes).subspan(at) : Bytes(rest).subspan(at - whole);
    append_block(extents, LockedPage::write(index, block, stamp_of(PageKind::kSegment, id, page++),
                                            bytes.first(std::min(bytes.size(), kPageCapacity))));
  }
  return {id, head.bytes(), extents};
}

std::optional<LockedPage> SegmentPages::lock(Relation index, uint32 page, Access access,
                                             BufferAccessStrategy strategy) const {
  const size_t extent = std::ranges::upper_bound(ends_, page) - ends_.begin();
  require_sound(extent < ends_.size());
  const BlockNumber block = extents_[extent].end() - (ends_[extent] - page);
  std::optional<LockedPage> locked =
      LockedPage::find(index, block, stamp_of(PageKind::kSegment, id_, page), access, strategy);
  if (!locked) last_missed = block;
  return locked;
}

bool SegmentPages::read(Relation index, size_t offset, std::span<std::byte> to, bool once) const {
  require_sound(offset + to.size() <= header().bytes);
  BufferAccessStrategy strategy = once || to.size() > kBulkBytes ? ring() : nullptr;
  for (uint32 page = offset / kPageCapacity; !to.empty(); ++page, offset = 0) {
    check_for_interrupts();
    const std::optional<LockedPage> locked = lock(index, page, Access::kVerify, strategy);
    if (!locked) return false;
    const size_t length = std::min(to.size(), kPageCapacity - offset % kPageCapacity);
    std::memcpy(to.data(), locked->contents().data() + offset % kPageCapacity, length);
    to = to.subspan(length);
  }
  return true;
}

std::optional<SegmentPages::TidPage> SegmentPages::lock_tids(Relation index, uint32 slot,
                                                             Access access,
                                                             BufferAccessStrategy strategy) const {
  Assert(slot < header().rows);
  const size_t offset = tid_offset(header(), slot);
  std::optional<LockedPage> locked = lock(index, offset / kPageCapacity, access, strategy);
  if (!locked) return std::nullopt;
  const size_t start = offset % kPageCapacity;
  const std::span tids(
      reinterpret_cast<const ItemPointerData*>(locked->contents().data() + start),
      std::min<size_t>(header().rows - slot, (kPageCapacity - start) / sizeof(ItemPointerData)));
  return TidPage{std::move(*locked), tids};
}

bool SegmentPages::read_labels(Relation index, uint32 first, std::span<uint64> labels) const {
  for (size_t done = 0; done < labels.size();) {
    const std::optional<TidPage> page = lock_tids(index, first + done, Access::kVerify);
    if (!page) return false;
    const std::span tids = page->tids.first(std::min(page->tids.size(), labels.size() - done));
    std::ranges::transform(tids, &labels[done], label_of);
    done += tids.size();
  }
  return true;
}

}  // namespace akin::pg
