// A subtransaction will not serve here: PostgreSQL 15 and 16 refuse one in a parallel VACUUM, and
// its abort ends the command's progress report. So this cleans up after an error as the server's
// auxiliary processes do, with a resource owner that holds only what the work acquired.

#include "src/pg/index/optional_work.h"

#include "src/pg/boundary.h"

extern "C" {
#include <access/xloginsert.h>
#include <storage/bufmgr.h>
#include <storage/condition_variable.h>
#include <storage/proc.h>
#include <utils/memutils.h>
#include <utils/resowner.h>
#include <utils/wait_event.h>
#if PG_VERSION_NUM >= 180000
#include <storage/aio_subsys.h>
#endif
}

namespace akin::pg {
namespace {

/// The steps of AbortSubTransaction for what no resource owner tracks.
void release_unowned_state() {
  LWLockReleaseAll();
  pgstat_report_wait_end();
#if PG_VERSION_NUM >= 180000
  pgaio_error_cleanup();
#elif PG_VERSION_NUM < 160000
  AbortBufferIO();
#endif
  UnlockBuffers();
  XLogResetInsertion();
  ConditionVariableCancelSleep();
  LockErrorCleanup();
}

void release_owner(ResourceOwner owner, bool succeeded) {
  CurrentResourceOwner = ResourceOwnerGetParent(owner);
  for (const ResourceReleasePhase phase :
       {RESOURCE_RELEASE_BEFORE_LOCKS, RESOURCE_RELEASE_LOCKS, RESOURCE_RELEASE_AFTER_LOCKS}) {
    ResourceOwnerRelease(owner, phase, succeeded, false);
  }
  ResourceOwnerDelete(owner);
}

/// A quota, a limit on the size of files and a failed mapping have no SQLSTATE of their own.
bool is_shortage(const ErrorData& error) {
  return ERRCODE_TO_CATEGORY(error.sqlerrcode) == ERRCODE_INSUFFICIENT_RESOURCES ||
         (error.sqlerrcode == ERRCODE_INTERNAL_ERROR &&
          (error.saved_errno == EDQUOT || error.saved_errno == EFBIG ||
           error.saved_errno == ENOMEM));
}

}  // namespace

bool try_optional_work(Relation index, const std::function<void()>& work) {
  Assert(InterruptHoldoffCount == 0 && CritSectionCount == 0);
  MemoryContext context =
      AllocSetContextCreate(CurrentMemoryContext, "akin upkeep", ALLOCSET_DEFAULT_SIZES);
  ResourceOwner owner = CurrentResourceOwner =
      ResourceOwnerCreate(CurrentResourceOwner, "akin upkeep");
  MemoryContext caller = MemoryContextSwitchTo(context);
  volatile bool failed = false;
  errno = 0;
  PG_TRY();
  {
    guarded(std::cref(work));
  }
  PG_CATCH();
  {
    failed = true;
  }
  PG_END_TRY();
  MemoryContextSwitchTo(caller);

  if (!failed) {
    MemoryContextDelete(context);  // whose objects close their own files
    release_owner(owner, true);
    return true;
  }
  HOLD_INTERRUPTS();
  release_unowned_state();
  release_owner(owner, false);
  MemoryContextDelete(context);
  RESUME_INTERRUPTS();

  ErrorData* error = CopyErrorData();
  if (!is_shortage(*error)) PG_RE_THROW();
  FlushErrorState();
  ereport(
      WARNING, errcode(error->sqlerrcode),
      errmsg("skipping upkeep of index \"%s\": %s", RelationGetRelationName(index), error->message),
      errdetail("The index is intact, and this will be tried again."));
  FreeErrorData(error);
  return false;
}

}  // namespace akin::pg
