#include "src/pg/index/format.h"

#include "src/pg/index/pages.h"

extern "C" {
#include <access/generic_xlog.h>
#include <storage/lmgr.h>
#include <utils/plancache.h>
}

namespace akin::pg {
namespace {

MetaPrefix& prefix_of(Page page) {
  return *reinterpret_cast<MetaPrefix*>(contents_of(page));
}

MetaPrefix read_prefix(Relation index) {
  return prefix_of(BufferGetPage(LockedPage(index, kMetaBlock, BUFFER_LOCK_SHARE).buffer()));
}

/// The server frees rd_amcache whenever the index is rebuilt, on standbys too.
void remember_format(Relation index, bool current) {
  if (index->rd_amcache == nullptr)
    index->rd_amcache = MemoryContextAlloc(index->rd_indexcxt, sizeof(bool));
  *static_cast<bool*>(index->rd_amcache) = current;
}

}  // namespace

bool has_current_format(Relation index) {
  if (index->rd_amcache == nullptr) {
    const MetaPrefix prefix = read_prefix(index);
    remember_format(index, prefix.magic != kMagic || prefix.version == kFormatVersion);
  }
  return *static_cast<bool*>(index->rd_amcache);
}

bool has_current_format(Oid index) {
  Relation relation = index_open(index, NoLock);
  const bool current = has_current_format(relation);
  index_close(relation, NoLock);
  return current;
}

void abandon(Relation index) {
  if (read_prefix(index).version == kAbandonedVersion) return;
  // A backend that still runs the other version would otherwise write its metapage over the mark.
  LockPage(index, kMetaBlock, ExclusiveLock);
  const Buffer buffer = ReadBuffer(index, kMetaBlock);
  LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
  // LockedPage would also set a checksum, whose place depends on the format.
  GenericXLogState* log = GenericXLogStart(index);
  MetaPrefix& prefix = prefix_of(GenericXLogRegisterBuffer(log, buffer, 0));
  Assert(prefix.magic == kMagic && prefix.version != kFormatVersion);
  prefix.version = kAbandonedVersion;
  GenericXLogFinish(log);
  UnlockReleaseBuffer(buffer);
  UnlockPage(index, kMetaBlock, ExclusiveLock);
}

void report_other_format(Relation index, uint32 version) {
  // A primary that runs another version may have abandoned the index since this backend last
  // looked. The statement fails, but its next plan does without the index.
  if (has_current_format(index)) {
    remember_format(index, false);
    ResetPlanCache();
  }
  ereport(
      ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
      errmsg("index \"%s\" was built by another version of Akin", RelationGetRelationName(index)),
      version == kAbandonedVersion
          ? errdetail("Its table has changed without it.")
          : errdetail("It has format version %u, but this Akin reads version %u.", version,
                      kFormatVersion),
      errhint("REINDEX the index, or run ALTER EXTENSION akin UPDATE."));
}

}  // namespace akin::pg
