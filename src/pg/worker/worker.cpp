// The worker only supervises, and holds the shared cache. A worker that dies by a signal resets the
// whole cluster, and a GPU driver can do that to a process, so the devices are held by a child: the
// engine.

#include "src/pg/worker/worker.h"

#include <unistd.h>

#include <cmath>

#include "kernels/stopwatch.h"
#include "src/pg/boundary.h"
#include "src/pg/settings.h"
#include "src/pg/worker/cache_keeper.h"
#include "src/pg/worker/engine_process.h"
#include "src/pg/worker/lock_file.h"
#include "src/protocol/restart_policy.h"

extern "C" {
#include <postmaster/bgworker.h>
#include <postmaster/interrupt.h>
#include <storage/ipc.h>
#include <storage/latch.h>
#include <tcop/tcopprot.h>
#include <utils/guc.h>
#include <utils/wait_event.h>
}

namespace akin::pg {
namespace {

constexpr int kMaxSilentIntervals = 5;
/// A restart interrupts the jobs of the devices that still work, so it waits this long for a lull.
constexpr double kDrainMs = 10'000;
/// Searches go on without an engine that takes longer than this to open its devices.
constexpr double kSlowStartMs = 3000;
/// Any user may read this, so the details stay in the log.
constexpr const char* kCannotStart = "the engine cannot start (see the server's log)";

CacheKeeper cache;
EngineProcess engine;
LockFile lock_file;
protocol::RestartPolicy policy;

/// Returns the engine's wait status.
int stop_engine() {
  if (lock_file.is_in_place()) unlink(kSocketPath);  // or else it may be another worker's by now
  const int status = engine.stop();
  cache.engine_ended(status);
  return status;
}

/// Returns null, or why it could not.
const char* start_engine(const protocol::Limits& limits) {
  if (const char* failure = cache.open(limits)) return failure;
  lock_file.set_cache_file(cache.file());
  return engine.start(kSocketPath, cache.file(), limits);
}

/// Sleeps until the socket is readable or something else happens. Returns false on a timeout.
bool wait_for(pgsocket socket, long timeout_ms) {
  const bool has_work = cache.maintain();
  const int events = WaitLatchOrSocket(MyLatch,
                                       WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH |
                                           (socket != PGINVALID_SOCKET ? WL_SOCKET_READABLE : 0),
                                       socket, has_work ? 0 : timeout_ms, PG_WAIT_EXTENSION);
  ResetLatch(MyLatch);
  CHECK_FOR_INTERRUPTS();
  if (ConfigReloadPending != 0) {
    ConfigReloadPending = 0;
    ProcessConfigFile(PGC_SIGHUP);
    cache.set_limits(engine_limits());
    engine.send_limits(engine_limits());
  }
  if (!lock_file.is_in_place()) {
    ereport(LOG, errmsg("akin: the worker exits, since \"%s\" was removed", kLockPath));
    proc_exit(0);
  }
  return has_work || (events & WL_TIMEOUT) == 0;
}

/// Relays the engine's log until it ends, falls silent or can no longer be reached. Returns true if
/// it still runs, but is due to be replaced since it lost a device: after some errors, CUDA refuses
/// every call for as long as the process lives.
bool supervise(const kernels::Stopwatch& lifetime) {
  double recovery_ms = INFINITY;
  for (int silent = 0; silent < kMaxSilentIntervals;) {
    const bool was_ready = engine.became_ready();
    if (!wait_for(engine.socket(), protocol::kReportIntervalMs)) ++silent;
    while (const char* line = engine.next_report()) {
      silent = 0;
      if (*line != '\0') ereport(LOG, errmsg("akin: %s", line));
    }
    if (!was_ready && (engine.became_ready() || lifetime.ms() > kSlowStartMs))
      lock_file.set_obstacle(engine.became_ready() ? "" : "the engine is slow to start");
    if (engine.hung_up()) return false;
    if (access(kSocketPath, F_OK) != 0) {
      ereport(LOG, errmsg("akin: could not find socket \"%s\": %m", kSocketPath));
      return false;
    }
    if (engine.lost_device() && recovery_ms == INFINITY)
      recovery_ms = lifetime.ms() + policy.recovery_delay_ms(lifetime.ms());
    if (lifetime.ms() > recovery_ms + (engine.is_idle() ? 0 : kDrainMs)) return true;
  }
  ereport(LOG, errmsg("akin: the engine does not respond"));
  return false;
}

/// One engine, from its start to its end.
void run_engine() {
  const kernels::Stopwatch lifetime;
  protocol::Limits limits = engine_limits();
  limits.shunned = policy.shunned();
  if (const char* failure = start_engine(limits)) {
    ereport(LOG, errmsg("akin: %s", failure));
    lock_file.set_obstacle(kCannotStart);
    stop_engine();
  } else if (supervise(lifetime)) {
    ereport(LOG, errmsg("akin: restarting the engine to recover a lost device"));
    stop_engine();
    return policy.record_recovery();
  } else {
    if (!engine.became_ready()) lock_file.set_obstacle(kCannotStart);
    ereport(LOG, errmsg("akin: restarting the engine: %s", wait_result_to_str(stop_engine())));
  }
  policy.record_failure(engine.became_ready() ? lifetime.ms() : 0, engine.suspects());
}

void run_worker() {
  pqsignal(SIGTERM, die);
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  BackgroundWorkerUnblockSignals();
  if (!lock_file.open()) {
    ereport(ERROR, errcode_for_file_access(), errmsg("could not open file \"%s\": %m", kLockPath));
  }
  if (!lock_file.lock()) proc_exit(0);
  before_shmem_exit(
      [](int /*code*/, Datum /*argument*/) {
        stop_engine();
        cache.close();
      },
      0);
  // With no database, but listed in pg_stat_activity, where an administrator can terminate it.
  BackgroundWorkerInitializeConnection(nullptr, nullptr, 0);

  for (;;) {
    run_engine();
    wait_for(PGINVALID_SOCKET, policy.back_off_ms());
  }
}

}  // namespace

extern "C" PGDLLEXPORT void akin_worker_main(Datum /*argument*/) {
  guarded(run_worker);
}

BackgroundWorkerHandle* request_worker() {
  BackgroundWorker worker = {};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_ConsistentState;  // on a standby too
  worker.bgw_restart_time = BGW_NEVER_RESTART;            // the next query starts another
  strlcpy(worker.bgw_name, "akin worker", sizeof worker.bgw_name);
  strlcpy(worker.bgw_type, "akin worker", sizeof worker.bgw_type);
  strlcpy(worker.bgw_library_name, "akin", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, "akin_worker_main", sizeof worker.bgw_function_name);
  BackgroundWorkerHandle* handle = nullptr;
  return RegisterDynamicBackgroundWorker(&worker, &handle) ? handle : nullptr;
}

bool has_exited(BackgroundWorkerHandle* worker) {
  pid_t pid = 0;
  return GetBackgroundWorkerPid(worker, &pid) == BGWH_STOPPED;
}

}  // namespace akin::pg
