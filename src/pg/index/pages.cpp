#include "src/pg/index/pages.h"

#include "src/pg/index/format.h"

extern "C" {
#include <access/xlog.h>
#include <access/xloginsert.h>
#include <port/pg_crc32c.h>
#include <storage/lmgr.h>
}

namespace akin::pg {
namespace {

constexpr PageLabel kMetaLabel{PageKind::kMeta, 0};

void init_page(Page page, PageLabel label) {
  PageInit(page, BLCKSZ, sizeof(PageTrailer));
  trailer_of(page) = {label, InvalidBlockNumber, 0};
}

/// WAL leaves out what lies past pd_lower.
void put_last(Page page, size_t offset, std::span<const std::byte> bytes) {
  Assert(offset + bytes.size() <= kPageCapacity);
  std::ranges::copy(bytes, contents_of(page) + offset);
  reinterpret_cast<PageHeader>(page)->pd_lower =
      MAXALIGN(SizeOfPageHeaderData) + offset + bytes.size();
}

pg_crc32c checksum_of(Page page) {
  const size_t end = reinterpret_cast<PageHeader>(page)->pd_lower;
  pg_crc32c checksum = 0;
  INIT_CRC32C(checksum);
  COMP_CRC32C(checksum, contents_of(page),
              std::min(kPageCapacity, end - MAXALIGN(SizeOfPageHeaderData)));
  FIN_CRC32C(checksum);
  return checksum;
}

bool has_trailer(Page page) {
  return !PageIsNew(page) && PageGetSpecialSize(page) == MAXALIGN(sizeof(PageTrailer));
}

}  // namespace

Buffer lock_unchecked_page(Relation index, BlockNumber block, int mode,
                           BufferAccessStrategy strategy) {
  if (block == InvalidBlockNumber) report_damage(index, block);
  // The server's own error for a page that it finds damaged or missing gets the same advice.
  const auto advise = [](void* /*argument*/) {
    if (geterrcode() == ERRCODE_DATA_CORRUPTED) errhint("REINDEX the index.");
  };
  ErrorContextCallback context{error_context_stack, advise, nullptr};
  error_context_stack = &context;
  const Buffer buffer = ReadBufferExtended(index, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
  error_context_stack = context.previous;
  LockBuffer(buffer, mode);
  return buffer;
}

void report_damage(Relation index, BlockNumber block) {
  ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
          errmsg("index \"%s\" is damaged at block %u", RelationGetRelationName(index), block),
          errhint("REINDEX the index."));
}

void report_reused_page(Relation index, BlockNumber block) {
  if (!RecoveryInProgress()) report_damage(index, block);
  ereport(
      ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
      errmsg("canceling statement due to conflict with recovery"),
      errdetail("The primary has reused block %u of index \"%s\".", block,
                RelationGetRelationName(index)),
      errhint("Retry, or turn on hot_standby_feedback. If it recurs at once, REINDEX the index."));
}

Buffer lock_page(Relation index, BlockNumber block, PageKind kind, Access access,
                 BufferAccessStrategy strategy) {
  const Buffer buffer = lock_unchecked_page(
      index, block, access == Access::kWrite ? BUFFER_LOCK_EXCLUSIVE : BUFFER_LOCK_SHARE, strategy);
  Page page = BufferGetPage(buffer);
  if (!has_trailer(page) ||
      (access != Access::kSkipChecksum && trailer_of(page).checksum != checksum_of(page)))
    report_damage(index, block);
  if (trailer_of(page).label.kind != kind) report_reused_page(index, block);
  return buffer;
}

Buffer lock_page(Relation index, BlockNumber block, PageLabel label, Access access,
                 BufferAccessStrategy strategy) {
  const Buffer buffer = lock_page(index, block, label.kind, access, strategy);
  if (trailer_of(BufferGetPage(buffer)).label != label) report_reused_page(index, block);
  return buffer;
}

PageEdit::PageEdit(Relation index, Buffer buffer, int flags)
    : buffer_(buffer),
      log_(GenericXLogStart(index)),
      page_(GenericXLogRegisterBuffer(log_, buffer, flags)) {}

PageEdit PageEdit::blank(Relation index, BlockNumber block, PageLabel label) {
  // There is one writer, so extending needs no lock of its own.
  Assert(is_sole_writer(index) && block != kMetaBlock);
  const bool exists = block < RelationGetNumberOfBlocks(index);
  const Buffer buffer =
      ReadBufferExtended(index, MAIN_FORKNUM, exists ? block : P_NEW, RBM_ZERO_AND_LOCK, nullptr);
  if (BufferGetBlockNumber(buffer) != block) report_damage(index, block);
  const PageEdit edit(index, buffer, GENERIC_XLOG_FULL_IMAGE);
  init_page(edit.page_, label);
  return edit;
}

void PageEdit::write(size_t offset, std::span<const std::byte> bytes) {
  put_last(page_, offset, bytes);
}

void PageEdit::apply() {
  trailer_of(page_).checksum = checksum_of(page_);
  GenericXLogFinish(log_);
}

void PageEdit::finish() {
  apply();
  UnlockReleaseBuffer(buffer_);
}

void create_meta(Relation index, ForkNumber fork) {
  const Chain empty = Chain::empty(0);
  const Meta meta{{kMagic, kFormatVersion}, kMetaBlock + 1, 0, empty, empty};
  const Buffer buffer = ReadBufferExtended(index, fork, P_NEW, RBM_ZERO_AND_LOCK, nullptr);
  START_CRIT_SECTION();
  init_page(BufferGetPage(buffer), kMetaLabel);
  put_last(BufferGetPage(buffer), 0, std::as_bytes(std::span(&meta, 1)));
  trailer_of(BufferGetPage(buffer)).checksum = checksum_of(BufferGetPage(buffer));
  MarkBufferDirty(buffer);
  // Generic WAL would skip the init fork, since its index is unlogged.
  if (fork == INIT_FORKNUM || RelationNeedsWAL(index)) log_newpage_buffer(buffer, true);
  END_CRIT_SECTION();
  UnlockReleaseBuffer(buffer);
}

Meta read_meta(Relation index) {
  const Buffer buffer = lock_unchecked_page(index, kMetaBlock, BUFFER_LOCK_SHARE);
  Page page = BufferGetPage(buffer);
  Meta meta;
  std::memcpy(&meta, contents_of(page), sizeof meta);
  const bool sound = has_trailer(page) && trailer_of(page).label == kMetaLabel &&
                     trailer_of(page).checksum == checksum_of(page);
  UnlockReleaseBuffer(buffer);
  // The prefix comes first, since the rest of the page is sound only by its own format's rules.
  if (meta.prefix.magic != kMagic) report_damage(index, kMetaBlock);
  if (meta.prefix.version != kFormatVersion) report_other_format(index, meta.prefix.version);
  if (!sound || meta.free_count > std::size(meta.free)) report_damage(index, kMetaBlock);
  for (const Chain& chain : {meta.directory, meta.tail}) {
    if (chain.pages > meta.allocated || chain.bytes > uint64{chain.pages} * kPageCapacity) {
      report_damage(index, kMetaBlock);
    }
  }
  return meta;
}

void write_meta(Relation index, const Meta& meta) {
  Assert(is_sole_writer(index));
  Assert(meta.allocated <= RelationGetNumberOfBlocks(index));
  PageEdit edit(index, lock_page(index, kMetaBlock, kMetaLabel, Access::kWrite));
  edit.write(0, std::as_bytes(std::span(&meta, 1)));
  edit.finish();
}

void lock_writers(Relation index) {
  LockPage(index, kMetaBlock, ExclusiveLock);
}

void unlock_writers(Relation index) {
  UnlockPage(index, kMetaBlock, ExclusiveLock);
}

bool is_sole_writer(Relation index) {
  if (!index->rd_index->indisready || CheckRelationLockedByMe(index, AccessExclusiveLock, false))
    return true;
  const LockRelId id = index->rd_lockInfo.lockRelId;
  LOCKTAG tag;
  SET_LOCKTAG_PAGE(tag, id.dbId, id.relId, kMetaBlock);
#if PG_VERSION_NUM >= 170000
  return LockHeldByMe(&tag, ExclusiveLock, false);
#else
  return LockHeldByMe(&tag, ExclusiveLock);
#endif
}

}  // namespace akin::pg
