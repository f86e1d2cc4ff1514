#include "src/protocol/channel.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>

namespace akin::protocol {
namespace {

/// Changes whenever a message does, so that processes of different builds refuse each other.
constexpr uint32_t kVersion = 5;
constexpr size_t kMaxInlineBytes = size_t{64} << 10;
constexpr int kSocketType = SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC;

struct Envelope {
  uint32_t version;
  uint32_t type;
  uint64_t body_bytes;
  uint64_t attachment_bytes;
  uint64_t attached_file_bytes;
};

/// The attached file and the memfd, of which a message has either, both or neither.
using Files = int[2];

[[noreturn]] void fail(const std::string& action) {
  throw ChannelError("could not " + action + ": " + std::strerror(errno));
}

template <class Call>
ssize_t uninterrupted(Call call) {
  ssize_t result = 0;
  do {
    result = call();
  } while (result < 0 && errno == EINTR);
  return result;
}

iovec piece(const void* data, size_t bytes) {
  return {const_cast<void*>(data), bytes};
}

void fill_memfd(Descriptor& file, Bytes body, Bytes attachment) {
  if (!file) file = Descriptor(memfd_create("akin", MFD_CLOEXEC));
  if (!file) fail("create a buffer");
  off_t offset = 0;
  for (Bytes rest : {body, attachment}) {
    while (!rest.empty()) {
      const ssize_t done =
          uninterrupted([&] { return pwrite(file.get(), rest.data(), rest.size(), offset); });
      if (done < 0) fail("fill a buffer");
      rest = rest.subspan(done);
      offset += done;
    }
  }
}

sockaddr_un address_of(const char* path) {
  sockaddr_un address = {};
  address.sun_family = AF_UNIX;
  std::strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  return address;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ < 0) return;
  const int saved = errno;
  close(fd_);
  errno = saved;
}

Storage map_file(int file, size_t bytes) {
  struct stat status = {};
  if (fstat(file, &status) != 0 || static_cast<size_t>(status.st_size) < bytes) {
    throw ChannelError("a message has the wrong length");
  }
  void* pages = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file, 0);
  if (pages == MAP_FAILED) fail("map a buffer");
  return {static_cast<std::byte*>(pages), [bytes](std::byte* p) { munmap(p, bytes); }};
}

void Message::release_body() const {
  if (is_mapped) madvise(storage.get(), body.size(), MADV_DONTNEED);
}

void Message::release_file() const {
  if (attached_file) madvise(attached_file.get(), attachment.size(), MADV_DONTNEED);
}

void send_message(int socket, uint32_t type, Bytes body, Attachment attachment,
                  Descriptor* buffer) {
  const Bytes copied = attachment.file < 0 ? attachment.bytes : Bytes();
  const Envelope envelope{kVersion, type, body.size(), copied.size(),
                          attachment.bytes.size() - copied.size()};
  iovec pieces[] = {piece(&envelope, sizeof envelope), piece(body.data(), body.size()),
                    piece(copied.data(), copied.size())};
  msghdr packet = {};
  packet.msg_iov = pieces;
  packet.msg_iovlen = std::size(pieces);

  Descriptor single_use;
  Descriptor& file = buffer != nullptr ? *buffer : single_use;
  Files files = {};
  size_t count = 0;
  if (envelope.attached_file_bytes != 0) files[count++] = attachment.file;
  if (body.size() + copied.size() > kMaxInlineBytes) {
    fill_memfd(file, body, copied);
    packet.msg_iovlen = 1;
    files[count++] = file.get();
  }
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof files)] = {};
  if (count > 0) {
    packet.msg_control = control;
    packet.msg_controllen = CMSG_SPACE(count * sizeof(int));
    cmsghdr* rights = CMSG_FIRSTHDR(&packet);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(count * sizeof(int));
    std::memcpy(CMSG_DATA(rights), files, count * sizeof(int));
  }
  if (uninterrupted([&] { return sendmsg(socket, &packet, MSG_NOSIGNAL); }) < 0) {
    fail("send a message");
  }
}

std::optional<Message> receive_message(int socket) {
  Envelope envelope = {};
  Message message;
  message.storage = {new std::byte[kMaxInlineBytes], std::default_delete<std::byte[]>()};
  iovec pieces[] = {piece(&envelope, sizeof envelope),
                    piece(message.storage.get(), kMaxInlineBytes)};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(Files))] = {};
  msghdr packet = {};
  packet.msg_iov = pieces;
  packet.msg_iovlen = std::size(pieces);
  packet.msg_control = control;
  packet.msg_controllen = sizeof control;

  const ssize_t received =
      uninterrupted([&] { return recvmsg(socket, &packet, MSG_CMSG_CLOEXEC); });
  if (received < 0 && errno == EAGAIN) return std::nullopt;
  if (received < 0) fail("receive a message");
  if (received == 0) throw ChannelError("the connection was closed");

  Files files = {-1, -1};
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet)) {
    std::memcpy(files, CMSG_DATA(rights), std::min(sizeof files, rights->cmsg_len - CMSG_LEN(0)));
  }
  const Descriptor descriptors[] = {Descriptor(files[0]), Descriptor(files[1])};
  const Descriptor& file = descriptors[envelope.attached_file_bytes != 0 ? 1 : 0];
  if (envelope.version != kVersion) throw ChannelError("the peer is another version of Akin");
  const size_t bytes = envelope.body_bytes + envelope.attachment_bytes;
  if (bytes < envelope.body_bytes ||
      static_cast<size_t>(received) != sizeof envelope + (file ? 0 : bytes)) {
    throw ChannelError("a message has the wrong length");
  }
  message.is_mapped = static_cast<bool>(file);
  if (file) message.storage = map_file(file.get(), bytes);
  message.type = envelope.type;
  message.body = {message.storage.get(), envelope.body_bytes};
  message.attachment = {message.storage.get() + envelope.body_bytes, envelope.attachment_bytes};
  if (envelope.attached_file_bytes != 0) {
    message.attached_file = map_file(files[0], envelope.attached_file_bytes);
    message.attachment = {message.attached_file.get(), envelope.attached_file_bytes};
  }
  return message;
}

Descriptor listen_at(const char* path) {
  Descriptor listener(socket(AF_UNIX, kSocketType, 0));
  const sockaddr_un address = address_of(path);
  unlink(path);
  if (!listener ||
      bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      chmod(path, S_IRUSR | S_IWUSR) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    fail(std::string("listen at \"") + path + "\"");
  }
  return listener;
}

Descriptor connect_to(const char* path) {
  Descriptor peer(socket(AF_UNIX, kSocketType, 0));
  const sockaddr_un address = address_of(path);
  if (peer &&
      connect(peer.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    return peer;
  }
  return Descriptor();
}

std::pair<Descriptor, Descriptor> socket_pair() {
  int ends[2];
  if (socketpair(AF_UNIX, kSocketType, 0, ends) != 0) fail("create a socket pair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace akin::protocol
