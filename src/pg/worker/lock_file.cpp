#include "src/pg/worker/lock_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace akin::pg {
namespace {

protocol::Descriptor open_lock_file() {
  return protocol::Descriptor(open(kLockPath, O_CREAT | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

struct flock whole_file() {
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

}  // namespace

WorkerState read_worker_state() {
  WorkerState state;
  // It opens the file as a worker would, and so learns whether one could.
  const protocol::Descriptor file = open_lock_file();
  if (!file) {
    std::snprintf(state.obstacle, sizeof state.obstacle, "could not open file \"%s\": %s",
                  kLockPath, std::strerror(errno));
    return state;
  }
  struct flock lock = whole_file();
  if (fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return state;
  // A worker that has just taken the lock has yet to replace what the last one wrote.
  if (pread(file.get(), &state, sizeof state, 0) != sizeof state || state.pid != lock.l_pid)
    state = {};
  state.running = true;
  return state;
}

bool LockFile::open() {
  file_ = open_lock_file();
  return static_cast<bool>(file_);
}

bool LockFile::lock() {
  struct flock lock = whole_file();
  if (fcntl(file_.get(), F_SETLK, &lock) != 0) return false;
  state_.pid = getpid();
  publish();
  return true;
}

bool LockFile::is_in_place() const {
  struct stat held = {};
  struct stat named = {};
  return fstat(file_.get(), &held) == 0 && stat(kLockPath, &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

void LockFile::set_obstacle(const char* text) {
  std::snprintf(state_.obstacle, sizeof state_.obstacle, "%s", text);
  publish();
}

void LockFile::set_cache_file(int file) {
  state_.cache_file = file;
  publish();
}

/// If the write fails, backends do without the cache, and each waits once for an engine that
/// cannot start.
void LockFile::publish() const {
  [[maybe_unused]] const ssize_t written = pwrite(file_.get(), &state_, sizeof state_, 0);
}

}  // namespace akin::pg
