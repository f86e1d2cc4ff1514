#include "src/pg/worker/engine_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <system_error>

namespace akin::pg {
namespace {

using protocol::Descriptor;

constexpr int kFirstUnusedFd = protocol::kArenaFd + 1;
constexpr int kGraceMs = 500;

std::string engine_path() {
  Dl_info library = {};
  dladdr(reinterpret_cast<void*>(&engine_path), &library);
  return std::filesystem::path(library.dli_fname).replace_filename("akin-engine");
}

pid_t spawn(std::string path, const Descriptor& control, const Descriptor& listener, int arena) {
  // Moved out of the way first, so that putting one in its place cannot close another.
  const Descriptor high_control(fcntl(control.get(), F_DUPFD_CLOEXEC, kFirstUnusedFd));
  const Descriptor high_listener(fcntl(listener.get(), F_DUPFD_CLOEXEC, kFirstUnusedFd));
  const Descriptor high_arena(fcntl(arena, F_DUPFD_CLOEXEC, kFirstUnusedFd));
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, high_control.get(), protocol::kControlFd);
  posix_spawn_file_actions_adddup2(&files, high_listener.get(), protocol::kListenerFd);
  posix_spawn_file_actions_adddup2(&files, high_arena.get(), protocol::kArenaFd);
  posix_spawn_file_actions_addclosefrom_np(&files, kFirstUnusedFd);

  // A process group of its own keeps away the signals that the postmaster sends to the worker's.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  pid_t pid = 0;
  char* arguments[] = {path.data(), nullptr};
  const int error = posix_spawn(&pid, path.c_str(), &files, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "could not start \"" + path + "\"");
  }
  return pid;
}

}  // namespace

const char* EngineProcess::start(const char* socket_path, int arena,
                                 const protocol::Limits& limits) {
  became_ready_ = false;
  report_ = {.line = {}, .suspects = 0};  // an engine that has not reported has loaded no module
  try {
    auto [ours, theirs] = protocol::socket_pair();
    // Only the engine keeps the listener open, so connections are refused whenever it is gone.
    pid_ = spawn(engine_path(), theirs, protocol::listen_at(socket_path), arena);
    control_ = std::move(ours);
    send_limits(limits);
    return nullptr;
  } catch (const std::exception& error) {
    text_ = error.what();
    return text_.c_str();
  }
}

int EngineProcess::stop() {
  if (pid_ == 0) return 0;
  control_ = Descriptor();  // on which it exits by itself
  int status = 0;
  for (int waited = 0; waitpid(pid_, &status, WNOHANG) == 0; ++waited) {
    if (waited == kGraceMs) kill(pid_, SIGKILL);
    usleep(1000);
  }
  pid_ = 0;
  return status;
}

void EngineProcess::send_limits(const protocol::Limits& limits) {
  try {
    if (control_) protocol::send(control_.get(), limits);
  } catch (const std::exception&) {
    control_ = Descriptor();
  }
}

const char* EngineProcess::next_report() {
  try {
    const auto message = control_ ? protocol::receive_message(control_.get()) : std::nullopt;
    if (!message) return nullptr;
    report_ = protocol::decode<protocol::Report>(*message);
    became_ready_ = became_ready_ || report_.ready;
    return report_.line.c_str();
  } catch (const std::exception&) {
    control_ = Descriptor();
    return nullptr;
  }
}

}  // namespace akin::pg
