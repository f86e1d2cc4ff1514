// The file whose lock makes a process the cluster's one worker. It tells backends where the
// shared cache is, and why the engine cannot start, so that none of them waits for it. Nothing here
// raises errors.
#pragma once

#include <sys/types.h>

#include "src/protocol/channel.h"

namespace akin::pg {

// Relative to the data directory. Base backups leave out what is in pg_stat_tmp.
inline constexpr const char* kSocketPath = "pg_stat_tmp/akin.sock";
inline constexpr const char* kLockPath = "pg_stat_tmp/akin.lock";

struct WorkerState {
  pid_t pid = 0;
  int cache_file = -1;  ///< the worker's descriptor of the shared cache
  bool running = false;
  char obstacle[256] = "";  ///< why waiting for the engine would be in vain, if that is known
};

/// Not for the worker, which would lose its lock.
WorkerState read_worker_state();

class LockFile {
 public:
  /// False, with errno set, if the file cannot be opened.
  bool open();
  /// False if another process has the lock. It lasts as long as this one, however that ends.
  bool lock();
  /// False once the file has been removed, after which another worker may start.
  bool is_in_place() const;

  /// Empty text says that nothing is known to be wrong.
  void set_obstacle(const char* text);
  void set_cache_file(int file);

 private:
  void publish() const;

  WorkerState state_;
  protocol::Descriptor file_;
};

}  // namespace akin::pg
