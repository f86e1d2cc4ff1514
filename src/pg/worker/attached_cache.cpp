#include "src/pg/worker/attached_cache.h"

#include <fcntl.h>

#include "kernels/stopwatch.h"
#include "src/pg/server.h"
#include "src/pg/worker/lock_file.h"
#include "src/pg/worker/worker.h"

extern "C" {
#include <storage/fd.h>
}

namespace akin::pg {
namespace {

/// A worker that could not start is unlikely to do so sooner, and each try costs a fork.
constexpr double kRequestIntervalMs = 1000;

std::shared_ptr<protocol::SharedCache> cache;

/// The file is opened through /proc, which needs no answer from the worker.
void attach() {
  const WorkerState worker = read_worker_state();
  if (worker.cache_file < 0) return;
  try {
    const std::string path =
        "/proc/" + std::to_string(worker.pid) + "/fd/" + std::to_string(worker.cache_file);
    protocol::Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (!file) return;
    cache = std::make_shared<protocol::SharedCache>(std::move(file));
    ReserveExternalFD();
  } catch (const std::exception&) {
    cache = nullptr;  // searches read the index's pages instead
  }
}

}  // namespace

std::shared_ptr<protocol::SharedCache> attached_cache() {
  if (cache && cache->arena().table().closed) {
    cache->trim(0);  // of what was pinned when the worker left
    cache.reset();
    ReleaseExternalFD();
  }
  if (!cache) attach();
  return cache;
}

void request_cache() {
  static std::optional<kernels::Stopwatch> since_request;
  if (cache || (since_request && since_request->ms() < kRequestIntervalMs)) return;
  since_request.emplace();
  const WorkerState worker = read_worker_state();
  if (!worker.running && *worker.obstacle == '\0') request_worker();
}

void forget_segment(const SegmentId& id) {
  if (const auto attached = attached_cache()) attached->forget(id);
}

}  // namespace akin::pg
