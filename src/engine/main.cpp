// akin-engine: the process that holds the devices. The background worker starts it.

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "src/engine/allocator.h"
#include "src/engine/server.h"

namespace {

bool is_socket(int fd) {
  struct stat status = {};
  return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

void prepare_process() {
  // When memory runs out, the kernel should take this process, upon which the worker empties the
  // cache. Taking a backend would reset the cluster.
  std::ofstream("/proc/self/oom_score_adj") << 1000;

  akin::engine::tune_allocator();

  rlimit files = {};  // one for each backend
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

}  // namespace

int main() {
  using akin::protocol::kControlFd;
  using akin::protocol::kListenerFd;
  if (!is_socket(kControlFd) || !is_socket(kListenerFd)) {
    std::fputs("akin-engine is started by PostgreSQL when a query needs it.\n", stderr);
    return 2;
  }
  prepare_process();

  akin::engine::Heartbeat heartbeat(kControlFd);
  try {
    akin::engine::Engine engine(
        std::filesystem::read_symlink("/proc/self/exe").parent_path(), akin::protocol::kArenaFd,
        heartbeat.take_limits(), [&heartbeat](const std::string& line) { heartbeat.log(line); },
        {.suspect = [&heartbeat](akin::protocol::ApiSet apis) { heartbeat.report_suspects(apis); },
         .lost = [&heartbeat] { heartbeat.report_lost_device(); }});
    close(akin::protocol::kArenaFd);  // through which it could write the cache
    akin::engine::Server(kListenerFd, engine, heartbeat).run();
  } catch (const std::exception& error) {
    heartbeat.log(error.what());
    _exit(1);
  }
}
