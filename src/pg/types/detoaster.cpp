#include "src/pg/types/detoaster.h"

#include "src/pg/prefetch.h"

extern "C" {
#include <access/detoast.h>
#include <access/heapam.h>
#include <access/heaptoast.h>
#include <access/itup.h>
#include <access/relscan.h>
#include <storage/bufmgr.h>
#include <utils/fmgroids.h>
}

namespace akin::pg {
namespace {

/// Stepping over this many values costs about as much as descending the index again.
constexpr Oid kMaxGap = 32;
/// An open-ended scan copies a whole index page, which pays only once the order has held a while.
constexpr int kRunForBatch = 3;

enum ToastColumn : int { kValueId = 1, kChunkNumber, kChunkData };

bool holds(Buffer buffer, BlockNumber block) {
  return BufferIsValid(buffer) && BufferGetBlockNumber(buffer) == block;
}

void release(Buffer& buffer) {
  if (BufferIsValid(buffer)) ReleaseBuffer(std::exchange(buffer, InvalidBuffer));
}

}  // namespace

const varlena* Detoaster::detoast(Datum value) {
  auto* stored = reinterpret_cast<varlena*>(DatumGetPointer(value));
  if (VARATT_IS_4B_U(stored)) return stored;

  if (VARATT_IS_EXTERNAL_ONDISK(stored)) {
    varatt_external pointer;
    VARATT_EXTERNAL_GET_POINTER(pointer, stored);
    if (!VARATT_EXTERNAL_IS_COMPRESSED(pointer)) {
      copy_.resize(pointer.va_rawsize);
      SET_VARSIZE(copy_.data(), copy_.size());
      MemoryContext caller = MemoryContextSwitchTo(context_);
      const bool fetched = fetch(pointer, VARDATA(copy_.data()));
      MemoryContextSwitchTo(caller);
      if (fetched) return reinterpret_cast<varlena*>(copy_.data());
    }
  } else if (VARATT_IS_SHORT(stored) && !VARATT_IS_EXTERNAL(stored)) {
    copy_.resize(VARHDRSZ + VARSIZE_ANY_EXHDR(stored));
    SET_VARSIZE(copy_.data(), copy_.size());
    std::memcpy(VARDATA(copy_.data()), VARDATA_SHORT(stored), copy_.size() - VARHDRSZ);
    return reinterpret_cast<varlena*>(copy_.data());
  }
  // The server handles compression and other table access methods, and reports damage.
  return detoast_attr(stored);
}

void Detoaster::open(Oid toast_table) {
  table_ = table_open(toast_table, AccessShareLock);
  const int valid = toast_open_indexes(table_, AccessShareLock, &indexes_, &index_count_);
  scan_ = begin_toast_scan(table_, indexes_[valid], &snapshot_);
  scan_->xs_want_itup = true;
  if (access_ == kTableOrder) blocks_ = RelationGetNumberOfBlocks(table_);
  // As in a sequential scan, a large table must not sweep the shared buffers.
  if (blocks_ > static_cast<BlockNumber>(NBuffers / 4)) strategy_ = GetAccessStrategy(BAS_BULKREAD);
}

void Detoaster::close() {
  if (table_ == nullptr) return;
  release(buffer_);
  release(ahead_);
  FreeAccessStrategy(strategy_);
  index_endscan(scan_);
  toast_close_indexes(indexes_, index_count_, AccessShareLock);
  table_close(table_, AccessShareLock);
  table_ = nullptr;
  strategy_ = nullptr;
  run_ = 0;
}

bool Detoaster::fetch(const varatt_external& pointer, char* to) {
  if (table_ == nullptr) open(pointer.va_toastrelid);
  if (RelationGetRelid(table_) != pointer.va_toastrelid ||
      table_->rd_tableam != GetHeapamTableAmRoutine()) {
    return false;
  }

  const Oid value = pointer.va_valueid;
  const bool follows = value > last_value_ && value - last_value_ <= kMaxGap;
  run_ = access_ == kTableOrder && follows ? std::min(run_, kRunForBatch) + 1 : 0;
  last_value_ = value;
  if (run_ <= kRunForBatch) seek(value, run_ == kRunForBatch);

  std::span<char> rest(to, VARATT_EXTERNAL_GET_EXTSIZE(pointer));
  for (int32 number = 0; !rest.empty();) {
    if (!advance_to(value)) {
      run_ = 0;
      return false;
    }
    const size_t copied = copy_chunk(value, number, rest);
    rest = rest.subspan(copied);
    if (copied != 0) ++number;
  }
  // Finishing a scan drops its pin, on which VACUUM would wait for as long as a cursor idles.
  while (run_ < kRunForBatch && advance_to(value)) {
  }
  return true;
}

void Detoaster::seek(Oid value, bool onwards) {
  ScanKeyData key;
  ScanKeyInit(&key, kValueId, onwards ? BTGreaterEqualStrategyNumber : BTEqualStrategyNumber,
              onwards ? F_OIDGE : F_OIDEQ, ObjectIdGetDatum(value));
  index_rescan(scan_, &key, 1, nullptr, 0);
}

/// Moves to the next index entry for `value`, if there is one.
bool Detoaster::advance_to(Oid value) {
  while (index_getnext_tid(scan_, ForwardScanDirection) != nullptr) {
    bool null = false;
    const Oid found =
        DatumGetObjectId(index_getattr(scan_->xs_itup, kValueId, scan_->xs_itupdesc, &null));
    if (found >= value) return found == value;
  }
  return false;
}

void Detoaster::pin(BlockNumber block) {
  if (holds(buffer_, block)) return;
  const auto read = [this](BlockNumber number) {
    return ReadBufferExtended(table_, MAIN_FORKNUM, number, RBM_NORMAL, strategy_);
  };
  const bool steps_on = holds(buffer_, block - 1);
  release(buffer_);
  buffer_ = holds(ahead_, block) ? std::exchange(ahead_, InvalidBuffer) : read(block);
  if (run_ == 0) prefetch_page(buffer_);  // so that its headers and data arrive together
  if (steps_on && run_ > kRunForBatch && block + 1 < blocks_) {
    release(ahead_);
    ahead_ = read(block + 1);
    prefetch_page(ahead_);
  }
}

/// Copies the chunk that the scan is on, and returns its length: zero if it is not the one wanted.
size_t Detoaster::copy_chunk(Oid value, int32 number, std::span<char> to) {
  pin(ItemPointerGetBlockNumber(&scan_->xs_heaptid));
  size_t length = 0;
  LockBuffer(buffer_, BUFFER_LOCK_SHARE);
  HeapTupleData tuple;
  ItemPointerData tid = scan_->xs_heaptid;
  if (heap_hot_search_buffer(&tid, table_, buffer_, scan_->xs_snapshot, &tuple, nullptr, true)) {
    TupleDesc columns = RelationGetDescr(table_);
    bool null = false;
    const auto column = [&](int which) { return heap_getattr(&tuple, which, columns, &null); };
    const char* chunk = DatumGetPointer(column(kChunkData));
    if (!null && DatumGetObjectId(column(kValueId)) == value &&
        DatumGetInt32(column(kChunkNumber)) == number && !VARATT_IS_EXTERNAL(chunk) &&
        !VARATT_IS_COMPRESSED(chunk) &&
        VARSIZE_ANY_EXHDR(chunk) == std::min<size_t>(to.size(), TOAST_MAX_CHUNK_SIZE)) {
      length = VARSIZE_ANY_EXHDR(chunk);
      std::memcpy(to.data(), VARDATA_ANY(chunk), length);
    }
  }
  LockBuffer(buffer_, BUFFER_LOCK_UNLOCK);
  return length;
}

}  // namespace akin::pg
