// Whole messages over a Unix packet socket, without blocking.
//
// A message is a type, a body and an optional attachment. One too large for a packet travels in a
// memfd, which needs no room in /dev/shm and disappears with its last holder. A peer has one
// request in flight at most, so the socket's buffer always has room.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>

namespace akin::protocol {

using Bytes = std::span<const std::byte>;

/// The peer has gone, or does not speak this protocol.
class ChannelError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

using Storage = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// Maps the start of a file for reading.
Storage map_file(int file, size_t bytes);

struct Attachment {
  Bytes bytes = {};
  int file = -1;  ///< one that starts with those bytes, which then need no copying
};

/// Owns what `body` and `attachment` point to. Both are aligned to 8 bytes. A large message is
/// the sender's memory, mapped, and adds to the receiver's only as it is read.
struct Message {
  /// Undoes that for the body, or for an attached file. They stay readable.
  void release_body() const;
  void release_file() const;

  uint32_t type = 0;
  Bytes body;
  Bytes attachment;
  Storage storage;
  Storage attached_file;
  bool is_mapped = false;
};

/// `body` is a multiple of 8 bytes long. A sender that waits for each reply may pass a `buffer`, in
/// which the memfd is kept for its next message; new pages cost more than filling them.
void send_message(int socket, uint32_t type, Bytes body, Attachment attachment, Descriptor* buffer);

/// Nothing if no message has arrived yet.
std::optional<Message> receive_message(int socket);

/// Replaces whatever is at `path` by a socket that only this user can open.
Descriptor listen_at(const char* path);

/// Invalid, with errno set, if nobody listens at `path`.
Descriptor connect_to(const char* path);

std::pair<Descriptor, Descriptor> socket_pair();

}  // namespace akin::protocol
