#include "src/pg/index/chain.h"

#include "src/pg/index/space.h"

namespace akin::pg {
namespace {

auto& chain_of(auto& meta, PageKind kind) {
  return kind == PageKind::kTail ? meta.tail : meta.directory;
}

/// Moves `chain.last` on to the page for the next byte, and opens that page.
PageEdit turn_page(Relation index, Meta& meta, PageKind kind) {
  Chain& chain = chain_of(meta, kind);
  // The page count decides, because a link may be left over from a write that did not commit.
  const bool reuse = chain.bytes / kPageCapacity < chain.pages;
  BlockNumber next = reuse ? chain.first : allocate_pages(index, meta, 1);
  if (chain.bytes == 0) {
    chain.first = next;
  } else {
    const Buffer full = lock_page(index, chain.last, kind, Access::kWrite);
    if (reuse) {
      next = trailer_of(BufferGetPage(full)).next;
    } else {
      PageEdit link(index, full);
      trailer_of(link.page()).next = next;
      link.apply();
    }
    UnlockReleaseBuffer(full);
  }
  chain.last = next;
  if (!reuse) {
    ++chain.pages;
    return PageEdit::blank(index, next, {kind, chain.stamp});
  }
  // A full image of a page that is all but empty is smaller than its difference from the old one.
  const PageEdit edit(index, lock_page(index, next, kind, Access::kWrite), GENERIC_XLOG_FULL_IMAGE);
  trailer_of(edit.page()).label.stamp = chain.stamp;
  return edit;
}

}  // namespace

void append_to_chain(Relation index, Meta& meta, PageKind kind, std::span<const std::byte> bytes) {
  Assert(is_sole_writer(index));
  Chain& chain = chain_of(meta, kind);
  while (!bytes.empty()) {
    const size_t offset = chain.bytes % kPageCapacity;
    const size_t length = std::min(bytes.size(), kPageCapacity - offset);
    PageEdit edit =
        offset == 0
            ? turn_page(index, meta, kind)
            : PageEdit(index, lock_page(index, chain.last, {kind, chain.stamp}, Access::kWrite));
    edit.write(offset, bytes.first(length));
    edit.finish();
    chain.bytes += length;
    bytes = bytes.subspan(length);
  }
}

void list_chain_pages(Relation index, const Meta& meta, PageKind kind, std::vector<Extent>& pages) {
  Assert(is_sole_writer(index));
  const Chain& chain = chain_of(meta, kind);
  BlockNumber block = chain.first;
  for (uint32 i = 0; i < chain.pages; ++i) {
    pages.push_back({block, 1});
    const Buffer buffer = lock_page(index, block, kind, Access::kVerify);
    block = trailer_of(BufferGetPage(buffer)).next;
    UnlockReleaseBuffer(buffer);
  }
}

ChainReader::ChainReader(Relation index, const Meta& meta, PageKind kind, Access access)
    : index_(index), chain_(chain_of(meta, kind)), kind_(kind), access_(access) {}

bool ChainReader::read(void* to, size_t bytes) {
  if (bytes > chain_.bytes - position_) report_damage(index_, chain_.last);
  for (size_t done = 0; done < bytes;) {
    const size_t offset = position_ % kPageCapacity;
    if (offset == 0) {
      const BlockNumber next =
          position_ == 0 ? chain_.first : trailer_of(BufferGetPage(buffer_)).next;
      close();
      CHECK_FOR_INTERRUPTS();
      buffer_ = lock_page(index_, next, kind_, access_);
      if (trailer_of(BufferGetPage(buffer_)).label.stamp != chain_.stamp) {
        close();
        const Meta now = read_meta(index_);
        if (chain_of(now, kind_).stamp == chain_.stamp) report_damage(index_, next);
        return false;
      }
    }
    const size_t length = std::min(bytes - done, kPageCapacity - offset);
    if (to != nullptr) {
      std::memcpy(static_cast<char*>(to) + done, contents_of(BufferGetPage(buffer_)) + offset,
                  length);
    }
    done += length;
    position_ += length;
  }
  return true;
}

void ChainReader::overwrite(std::span<const std::byte> bytes) {
  Assert(access_ == Access::kWrite && is_sole_writer(index_));
  PageEdit edit(index_, buffer_);
  std::ranges::copy(bytes, contents_of(edit.page()) + (position_ - bytes.size()) % kPageCapacity);
  edit.apply();
}

void ChainReader::close() {
  if (BufferIsValid(buffer_)) UnlockReleaseBuffer(std::exchange(buffer_, InvalidBuffer));
}

}  // namespace akin::pg
