#include "src/pg/index/pages.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

extern "C" {
#include <access/generic_xlog.h>
#include <access/xloginsert.h>
#include <storage/lmgr.h>
}

namespace akin::pg {
namespace {

constexpr size_t kHeaderBytes = MAXALIGN(SizeOfPageHeaderData);

PageTrailer& trailer_of(Page page) {
  return *reinterpret_cast<PageTrailer*>(page + BLCKSZ - MAXALIGN(sizeof(PageTrailer)));
}

Bytes written_part(Page page) {
  const size_t end = reinterpret_cast<PageHeader>(page)->pd_lower;
  return {contents_of(page), std::min(kPageCapacity, end - std::min(end, kHeaderBytes))};
}

/// The server's CRC-32C would take half the time of a search that reads pages.
uint32 checksum_of(Page page) {
  const Bytes contents = written_part(page);
  return static_cast<uint32>(XXH3_64bits(contents.data(), contents.size()));
}

/// WAL leaves out what lies past pd_lower.
void finish(Page page, size_t length, BlockNumber next) {
  Assert(length <= kPageCapacity);
  reinterpret_cast<PageHeader>(page)->pd_lower = kHeaderBytes + length;
  trailer_of(page).next = next;
  trailer_of(page).checksum = checksum_of(page);
}

void fill(Page page, Stamp stamp, Bytes contents, BlockNumber next) {
  PageInit(page, BLCKSZ, sizeof(PageTrailer));
  std::ranges::copy(contents, contents_of(page));
  trailer_of(page).stamp = stamp;
  finish(page, contents.size(), next);
}

Buffer pin(Relation index, BlockNumber block, BufferAccessStrategy strategy) {
  if (block == InvalidBlockNumber) report_damage(index, block);
  Buffer buffer = InvalidBuffer;
  const auto read = [&] {
    // The server's own error for a page that it finds damaged or missing gets the same advice.
    const auto advise = [](void* /*argument*/) {
      if (geterrcode() == ERRCODE_DATA_CORRUPTED) errhint("REINDEX the index.");
    };
    ErrorContextCallback context{error_context_stack, advise, nullptr};
    error_context_stack = &context;
    buffer = ReadBufferExtended(index, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
    error_context_stack = context.previous;
  };
  call_server(std::cref(read));
  return buffer;
}

}  // namespace

void report_damage(Relation index, BlockNumber block) {
  call_server([&] {
    ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
            errmsg("index \"%s\" is damaged at block %u", RelationGetRelationName(index), block),
            errhint("REINDEX the index."));
  });
  std::unreachable();
}

LockedPage::LockedPage(Relation index, BlockNumber block, int mode, BufferAccessStrategy strategy)
    : index_(index), buffer_(pin(index, block, strategy)) {
  LockBuffer(buffer_, mode);
}

/// An error has reset the count of held-off interrupts, so only the abort may release the lock.
LockedPage::~LockedPage() {
  if (BufferIsValid(buffer_) && std::uncaught_exceptions() == exceptions_)
    UnlockReleaseBuffer(buffer_);
}

std::optional<LockedPage> LockedPage::find(Relation index, BlockNumber block, Stamp stamp,
                                           Access access, BufferAccessStrategy strategy) {
  LockedPage page(index, block,
                  access == Access::kWrite ? BUFFER_LOCK_EXCLUSIVE : BUFFER_LOCK_SHARE, strategy);
  if (!page.has_stamp(stamp, access)) return std::nullopt;
  return page;
}

std::optional<LockedPage> LockedPage::try_lock(Relation index, BlockNumber block) {
  const Buffer buffer = pin(index, block, nullptr);
  if (ConditionalLockBuffer(buffer)) return LockedPage(index, buffer);
  ReleaseBuffer(buffer);
  return std::nullopt;
}

const PageTrailer& LockedPage::trailer() const {
  return trailer_of(BufferGetPage(buffer_));
}

Bytes LockedPage::contents() const {
  return written_part(BufferGetPage(buffer_));
}

bool LockedPage::has_stamp(Stamp stamp, Access access) const {
  Page page = BufferGetPage(buffer_);
  if (PageIsNew(page) || trailer_of(page).stamp != stamp) return false;
  if (PageGetSpecialSize(page) != MAXALIGN(sizeof(PageTrailer)) ||
      (access != Access::kSkipChecksum && trailer_of(page).checksum != checksum_of(page)))
    report_damage(index_, block());
  return true;
}

void LockedPage::edit(size_t length, const std::function<void(std::byte*)>& change,
                      BlockNumber next) {
  const auto log = [&] {
    GenericXLogState* state = GenericXLogStart(index_);
    Page page = GenericXLogRegisterBuffer(state, buffer_, 0);
    change(contents_of(page));
    finish(page, length, next);
    GenericXLogFinish(state);
  };
  call_server(std::cref(log));
}

BlockNumber LockedPage::write(Relation index, BlockNumber block, Stamp stamp, Bytes contents,
                              BlockNumber next) {
  Assert(block != kMetaBlock);
  const auto log = [&] {
    GenericXLogState* state = GenericXLogStart(index);
    const bool is_shared_end = block == P_NEW && !RELATION_IS_LOCAL(index);
    if (is_shared_end) LockRelationForExtension(index, ExclusiveLock);
    const Buffer buffer =
        ReadBufferExtended(index, MAIN_FORKNUM, block, RBM_ZERO_AND_LOCK, nullptr);
    if (is_shared_end) UnlockRelationForExtension(index, ExclusiveLock);
    fill(GenericXLogRegisterBuffer(state, buffer, GENERIC_XLOG_FULL_IMAGE), stamp, contents, next);
    GenericXLogFinish(state);
    block = BufferGetBlockNumber(buffer);
    UnlockReleaseBuffer(buffer);
  };
  call_server(std::cref(log));
  return block;
}

void LockedPage::write_first(Relation index, ForkNumber fork, Stamp stamp, Bytes contents) {
  call_server([&] {
    const Buffer buffer = ReadBufferExtended(index, fork, P_NEW, RBM_ZERO_AND_LOCK, nullptr);
    START_CRIT_SECTION();
    fill(BufferGetPage(buffer), stamp, contents, InvalidBlockNumber);
    MarkBufferDirty(buffer);
    // Generic WAL would skip the init fork, since its index is unlogged.
    if (fork == INIT_FORKNUM || RelationNeedsWAL(index)) log_newpage_buffer(buffer, true);
    END_CRIT_SECTION();
    UnlockReleaseBuffer(buffer);
  });
}

}  // namespace akin::pg
