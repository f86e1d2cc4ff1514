#include "src/pg/index/upkeep_worker.h"

#include "kernels/stopwatch.h"
#include "src/pg/index/format.h"
#include "src/pg/index/handler.h"
#include "src/pg/index/optional_work.h"
#include "src/pg/index/upkeep.h"

extern "C" {
#include <access/relation.h>
#include <access/xact.h>
#include <pgstat.h>
#include <postmaster/bgworker.h>
#include <storage/latch.h>
#include <storage/lmgr.h>
#include <tcop/tcopprot.h>
}

namespace akin::pg {
namespace {

constexpr const char* kName = "akin upkeep";
/// In the whole cluster. The server's other slots stay free for parallel queries.
constexpr uint16 kMostWorkers = 2;
/// Starting a worker takes some milliseconds, so one waits this long for more work. DROP DATABASE
/// gives it five seconds to go.
constexpr double kLingerMs = 200;
constexpr long kPollMs = 5;

struct Target {
  Oid database;
  Oid index;
  Oid user = InvalidOid;  ///< the inserter, so that DROP DATABASE's FORCE may end both alike
};

// A worker holds two locks for its life, which nobody ever waits for: its index's, and a seat. They
// are advisory, since the server releases only those of a process that exits between transactions.

/// SQL's advisory locks have 1 or 2 here, so no user can take these.
constexpr uint16 kAdvisoryClass = 3;

LOCKTAG index_tag(const Target& target) {
  LOCKTAG tag;
  SET_LOCKTAG_ADVISORY(tag, target.database, kMagic, target.index, kAdvisoryClass);
  return tag;
}

LOCKTAG seat_tag(uint16 seat) {
  return index_tag({InvalidOid, seat});
}

bool take(const LOCKTAG& tag) {
  return LockAcquire(&tag, ExclusiveLock, true, true) != LOCKACQUIRE_NOT_AVAIL;
}

bool is_taken(const LOCKTAG& tag) {
  if (LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL) return true;
  LockRelease(&tag, ShareLock, false);
  return false;
}

template <class Test>
bool any_seat(Test test) {
  for (uint16 seat = 0; seat < kMostWorkers; ++seat) {
    if (test(seat_tag(seat))) return true;
  }
  return false;
}

enum class Turn { kWorked, kLockedOut, kIdle, kStop };

/// In a transaction of its own, so that a command which needs the index to itself waits for one
/// step.
Turn take_turn(Oid oid) {
  StartTransactionCommand();
  Turn turn = Turn::kStop;
  Relation index =
      ConditionalLockRelationOid(oid, RowExclusiveLock) ? try_relation_open(oid, NoLock) : nullptr;
  if (index != nullptr) {
    if (is_akin_index(index->rd_rel->relam) && index->rd_index->indisready &&
        has_current_format(index)) {
      // Opening the index took one, which would keep VACUUM from removing rows until the turn ends.
      InvalidateCatalogSnapshot();
      pgstat_report_activity(STATE_RUNNING,
                             psprintf("%s: %s", kName, RelationGetRelationName(index)));
      try_optional_work(index, [&] {
        const UpkeepLock lock(index, false);
        turn = !lock.is_held() ? Turn::kLockedOut : keep_up(index) ? Turn::kWorked : Turn::kIdle;
      });
    }
    relation_close(index, NoLock);
  }
  CommitTransactionCommand();
  pgstat_report_activity(STATE_IDLE, nullptr);
  return turn;
}

void run_worker() {
  Target target = {};
  std::memcpy(&target, MyBgworkerEntry->bgw_extra, sizeof target);
  pqsignal(SIGTERM, die);
  BackgroundWorkerUnblockSignals();
  BackgroundWorkerInitializeConnectionByOid(target.database, target.user,
                                            BGWORKER_BYPASS_ALLOWCONN);
  if (!take(index_tag(target)) || !any_seat(take)) return;
  for (kernels::Stopwatch idle;;) {
    CHECK_FOR_INTERRUPTS();
    const Turn turn = take_turn(target.index);
    if (turn == Turn::kStop || (turn == Turn::kIdle && idle.ms() > kLingerMs)) break;
    // Whoever has the lock may leave work behind.
    if (turn != Turn::kIdle) idle = {};
    if (turn != Turn::kWorked) nap(kPollMs);
  }
}

}  // namespace

extern "C" PGDLLEXPORT void akin_upkeep_main(Datum /*argument*/) {
  guarded(run_worker);
}

void nap(long ms) {
  WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, ms, PG_WAIT_EXTENSION);
  ResetLatch(MyLatch);
}

bool has_upkeep_worker(Relation index) {
  return is_taken(index_tag({MyDatabaseId, RelationGetRelid(index)}));
}

bool request_upkeep(Relation index) {
  if (!IsUnderPostmaster || RelationUsesLocalBuffers(index) ||
      CheckRelationLockedByMe(index, ShareLock, true))
    return false;
  if (has_upkeep_worker(index)) return true;
  if (!any_seat(std::not_fn(is_taken))) return false;

  const Target target{MyDatabaseId, RelationGetRelid(index), GetAuthenticatedUserId()};
  BackgroundWorker worker = {};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = BGW_NEVER_RESTART;
  strlcpy(worker.bgw_name, kName, sizeof worker.bgw_name);
  strlcpy(worker.bgw_type, kName, sizeof worker.bgw_type);
  strlcpy(worker.bgw_library_name, "akin", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, "akin_upkeep_main", sizeof worker.bgw_function_name);
  std::memcpy(worker.bgw_extra, &target, sizeof target);
  return RegisterDynamicBackgroundWorker(&worker, nullptr);
}

}  // namespace akin::pg
