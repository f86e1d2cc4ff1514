// The worker only supervises. A worker that dies by a signal resets the whole cluster, and a GPU
// driver can do that to a process, so the devices are held by a child: the engine.

#include "src/pg/worker/worker.h"

#include <fcntl.h>
#include <unistd.h>

#include "kernels/stopwatch.h"
#include "src/pg/boundary.h"
#include "src/pg/settings.h"
#include "src/pg/worker/engine_process.h"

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
constexpr long kFirstBackOffMs = 50;
constexpr long kMaxBackOffMs = 2000;
/// An engine that lasted this long did not fail for a reason that will recur at once.
constexpr double kHealthyMs = 10'000;
/// After so many that did not, a GPU's driver is the likely cause.
constexpr int kFailuresWithGpus = 3;

EngineProcess engine;

struct flock whole_file() {
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

/// The lock lasts as long as this process, however it ends.
bool become_the_worker() {
  const int file = open(kLockPath, O_CREAT | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) {
    ereport(ERROR, errcode_for_file_access(), errmsg("could not open file \"%s\": %m", kLockPath));
  }
  struct flock lock = whole_file();
  return fcntl(file, F_SETLK, &lock) == 0;
}

/// Sleeps until the socket is readable or something else happens. Returns false on a timeout.
bool wait_for(pgsocket socket, long timeout_ms) {
  const int events = WaitLatchOrSocket(MyLatch,
                                       WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH |
                                           (socket != PGINVALID_SOCKET ? WL_SOCKET_READABLE : 0),
                                       socket, timeout_ms, PG_WAIT_EXTENSION);
  ResetLatch(MyLatch);
  CHECK_FOR_INTERRUPTS();
  if (ConfigReloadPending != 0) {
    ConfigReloadPending = 0;
    ProcessConfigFile(PGC_SIGHUP);
    engine.send_limits(engine_limits());
  }
  return (events & WL_TIMEOUT) == 0;
}

/// Relays the engine's log until it ends or falls silent.
void supervise() {
  for (int silent = 0; silent < kMaxSilentIntervals;) {
    if (!wait_for(engine.socket(), protocol::kReportIntervalMs)) ++silent;
    while (const char* line = engine.next_report()) {
      silent = 0;
      if (*line != '\0') ereport(LOG, errmsg("akin: %s", line));
    }
    if (engine.hung_up()) return;
  }
  ereport(LOG, errmsg("akin: the engine does not respond"));
}

void run_worker() {
  pqsignal(SIGTERM, die);
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  BackgroundWorkerUnblockSignals();
  if (!become_the_worker()) proc_exit(0);
  before_shmem_exit([](int /*code*/, Datum /*argument*/) { engine.stop(); }, 0);
  // With no database, but listed in pg_stat_activity, where an administrator can terminate it.
  BackgroundWorkerInitializeConnection(nullptr, nullptr, 0);

  int failures = 0;
  for (long back_off = kFirstBackOffMs;; back_off = std::min(2 * back_off, kMaxBackOffMs)) {
    const kernels::Stopwatch lifetime;
    protocol::Limits limits = engine_limits();
    limits.without_gpus = failures >= kFailuresWithGpus;
    if (const char* failure = engine.start(kSocketPath, limits)) {
      ereport(LOG, errmsg("akin: %s", failure));
    } else {
      supervise();
      ereport(LOG, errmsg("akin: restarting the engine: %s", wait_result_to_str(engine.stop())));
    }
    if (lifetime.ms() > kHealthyMs) {
      back_off = kFirstBackOffMs;
      failures = 0;
    }
    ++failures;
    wait_for(PGINVALID_SOCKET, back_off);
  }
}

}  // namespace

extern "C" PGDLLEXPORT void akin_worker_main(Datum /*argument*/) {
  guarded(run_worker);
}

bool worker_is_running() {
  const protocol::Descriptor file(open(kLockPath, O_RDONLY | O_CLOEXEC));
  struct flock lock = whole_file();
  return file && fcntl(file.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool request_worker() {
  BackgroundWorker worker = {};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_ConsistentState;  // on a standby too
  worker.bgw_restart_time = BGW_NEVER_RESTART;            // the next query starts another
  strlcpy(worker.bgw_name, "akin worker", sizeof worker.bgw_name);
  strlcpy(worker.bgw_type, "akin worker", sizeof worker.bgw_type);
  strlcpy(worker.bgw_library_name, "akin", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, "akin_worker_main", sizeof worker.bgw_function_name);
  return RegisterDynamicBackgroundWorker(&worker, nullptr);
}

}  // namespace akin::pg
