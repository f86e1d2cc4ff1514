#include "src/engine/server.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <array>
#include <cassert>
#include <system_error>

#include "src/core/error.h"
#include "src/core/segment/codec.h"
#include "src/protocol/spin_wait.h"

namespace akin::engine {
namespace {

constexpr int kMaxEvents = 256;
/// For so long after a lone vector search, others are likely to follow.
constexpr double kContendedMs = 2000;
/// Descriptors that connections leave free, for messages' buffers and for the GPUs' drivers.
constexpr rlim_t kSpareDescriptors = 32;
/// A step's request is in memory as it came and decoded, and then so is a reply of its size.
constexpr uint64_t kCopiesOfRequest = 4;

void require(bool condition) {
  if (!condition) throw protocol::ChannelError("a request is out of range");
}

bool is_whole(const Row& row) {
  const size_t bytes = codec_of(row.shape).tail_bytes(row.shape, false);
  return bytes == SIZE_MAX || bytes == row.data.size();
}

void validate(Residues residues) {
  uint8_t bits = 0;
  for (const uint8_t letter : residues) bits |= letter;
  require(bits < kernels::kLetters);
}

void validate(const protocol::SearchRequest& request) {
  for (const Search& search : request.searches) {
    require(is_whole({search.row.shape, search.row.data}) && search.selection.count > 0 &&
            search.share.number < search.share.count && search.share.width > 0 &&
            search.effort.depth < INT32_MAX && kernels::has_bound(search.options.metric));
    for (const Strand& strand : search.strands) validate(strand.residues);
  }
}

void validate(const protocol::PairsRequest& request) {
  validate(request.residues);
  for (const kernels::Pair& pair : request.pairs) {
    require(size_t{pair.query} + pair.query_length <= request.residues.size() &&
            size_t{pair.target} + pair.target_length <= request.residues.size());
  }
}

void validate(const protocol::SweepRequest& request) {
  validate(request.query);
  validate(request.target);
  require(!request.query.empty() && request.query.size() == request.left.size() &&
          !request.target.empty() && request.target.size() == request.top.size());
}

Floats vectors_in(Bytes bytes, uint32_t dims) {
  require(dims >= 1 && dims <= kMaxDims && !bytes.empty() &&
          bytes.size() % (dims * sizeof(float)) == 0 &&
          bytes.size() / (dims * sizeof(float)) <= kMaxPoints);
  return Row{Shape::dense(dims), bytes}.floats();
}

void validate(const protocol::DistanceRequest& request) {
  vectors_in(std::as_bytes(std::span(request.a)), request.dims);
}

void validate(const protocol::AdmissionRequest& request) {
  require(request.settings.dims >= 1 && request.settings.dims <= kMaxDims &&
          request.vectors <= kMaxPoints);
}

void validate(const protocol::ClusterRequest& /*request*/) {}

void validate(const protocol::UploadRequest& /*request*/) {}

void validate(const ClusterJob& job) {
  try {
    job.validate();
  } catch (const Error&) {
    require(false);
  }
}

template <class Request>
Request checked(const protocol::Message& message) {
  auto request = protocol::decode<Request>(message);
  require(request.device.api <= protocol::Api::kVulkan);
  validate(request);
  return request;
}

}  // namespace

Server::Server(int listener, Engine& engine, Heartbeat& heartbeat)
    : listener_(listener),
      engine_(engine),
      heartbeat_(heartbeat),
      events_(epoll_create1(EPOLL_CLOEXEC)) {
  watch(listener_);
  watch(heartbeat_.limits_changed());
}

void Server::watch(int fd) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
  if (epoll_ctl(events_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
    throw std::system_error(errno, std::generic_category(), "could not watch a socket");
  }
}

/// Short of descriptors, it closes idle connections, whose backends connect again when they need
/// to.
void Server::accept_clients() {
  assert(waiting_clients_.empty());
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  for (;;) {
    protocol::Descriptor client(accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!client && errno == EMFILE && drop_longest_idle()) continue;
    if (!client) return;
    // A new descriptor takes the lowest number that is free.
    const int fd = client.get();
    if (fd + kSpareDescriptors >= files.rlim_cur && !drop_longest_idle() && !clients_.empty())
      continue;  // its backend does the work
    watch(fd);
    clients_[fd].socket = std::move(client);
    clients_[fd].last_turn = turn_;
  }
}

bool Server::drop_longest_idle() {
  int idlest = -1;
  uint64_t earliest = turn_;
  for (const auto& [fd, client] : clients_) {
    if (client.is_queued() || client.session.ticket || client.last_turn >= earliest) continue;
    idlest = fd;
    earliest = client.last_turn;
  }
  if (idlest >= 0) drop(idlest);
  return idlest >= 0;
}

void Server::drop(int client) {
  std::erase(steps_, client);
  auto dropped = clients_.extract(client);
  if (dropped) engine_.end(dropped.mapped().session);
}

void Server::reply(int client, auto&& message) {
  heartbeat_.set_busy(true);
  if constexpr (requires { message.outcome; }) {
    message.outcome.contended = since_lone_search_ && since_lone_search_->ms() < kContendedMs;
  }
  try {
    protocol::send(client, message);
  } catch (const protocol::ChannelError&) {
    drop(client);  // its query was cancelled
  }
}

void Server::read_request(int client) {
  try {
    auto message = protocol::receive_message(client);
    if (!message) return;
    require(!clients_.at(client).is_queued());
    clients_.at(client).last_turn = turn_;
    if (message->type == protocol::kStatusRequest) return reply(client, engine_.status());
    clients_.at(client).long_search_bytes = 0;
    if (message->type == protocol::kSearchRequest) {
      auto request = checked<protocol::SearchRequest>(*message);
      require(message->attachment.empty() || request.segments.size() == 1);
      if (message->attachment.empty() && request.shape() != kSequenceShape &&
          request.searches.size() <= 1) {
        since_lone_search_.emplace();
        waiting_.push_back(std::move(request));
        waiting_clients_.push_back(client);
        return;
      }
      if (const uint64_t held = engine_.held_bytes(request); held > 0)
        clients_.at(client).long_search_bytes = held + message->attachment.size();
      message->release_body();
    }
    clients_.at(client).step = std::move(message);
    steps_.push_back(client);
  } catch (const protocol::ChannelError&) {
    drop(client);
  }
}

void Server::answer(int client, protocol::Message message) {
  Session& session = clients_.at(client).session;
  if (message.type != protocol::kSearchRequest && message.type != protocol::kUploadRequest &&
      message.type != protocol::kClusterRequest)
    engine_.make_room(kCopiesOfRequest * message.body.size() + message.attachment.size());
  switch (message.type) {
    case protocol::kAdmissionRequest:
      return reply(client, engine_.admit(session, checked<protocol::AdmissionRequest>(message)));
    case protocol::kUploadRequest:
      engine_.upload(session, checked<protocol::UploadRequest>(message), message.attachment);
      return reply(client, protocol::UploadReply());
    case protocol::kPairsRequest:
      return reply(client, engine_.score_pairs(checked<protocol::PairsRequest>(message)));
    case protocol::kSweepRequest:
      return reply(client, engine_.sweep(checked<protocol::SweepRequest>(message)));
    case protocol::kDistanceRequest: {
      const auto request = checked<protocol::DistanceRequest>(message);
      return reply(client, engine_.measure(request, vectors_in(message.attachment, request.dims)));
    }
    case protocol::kClusterRequest: {
      const auto request = checked<protocol::ClusterRequest>(message);
      if (!message.attachment.empty()) {
        vectors_in(message.attachment, session.job.settings.dims);
        validate(session.job);
      }
      return reply(client, engine_.cluster(session, request, std::move(message)));
    }
    default:
      auto request = checked<protocol::SearchRequest>(message);
      if (clients_.at(client).long_search_bytes == 0)
        return reply(client, engine_.search(request, message.attachment));
      engine_.start_long_search(session, std::move(request), std::move(message));
      return serve_slice(client);
  }
}

void Server::serve_slice(int client) {
  if (auto result = engine_.resume_long_search(clients_.at(client).session))
    return reply(client, std::move(*result));
  steps_.push_back(client);
}

void Server::serve_step() {
  const auto next = std::ranges::find_if(steps_, [this](int fd) {
    const Client& queued = clients_.at(fd);
    return queued.session.search || queued.long_search_bytes == 0 ||
           engine_.has_room_for(queued.long_search_bytes);
  });
  assert(next != steps_.end());  // a search lacks room only while another is in the queue
  const int client = *next;
  steps_.erase(next);
  if (clients_.at(client).session.search) return serve_slice(client);
  assert(clients_.at(client).step);
  try {
    answer(client, *std::exchange(clients_.at(client).step, std::nullopt));
  } catch (const protocol::ChannelError&) {
    drop(client);
  }
}

void Server::run() {
  heartbeat_.report_ready();
  std::array<epoll_event, kMaxEvents> events = {};
  int ready = 0;
  const auto poll = [&](int timeout) {
    return (ready = epoll_wait(events_.get(), events.data(), kMaxEvents, timeout)) != 0;
  };
  for (protocol::SpinWait spin_wait;;) {
    heartbeat_.set_busy(false);
    if (!steps_.empty()) {
      poll(0);
    } else if (!spin_wait.wait_for([&] { return poll(0); })) {
      poll(-1);
    }
    heartbeat_.set_busy(true);
    ++turn_;
    bool connecting = false;
    for (int i = 0; i < ready; ++i) {
      const int fd = events[i].data.fd;
      if (fd == listener_) {
        connecting = true;
      } else if (fd == heartbeat_.limits_changed()) {
        engine_.set_limits(heartbeat_.take_limits());
      } else if ((events[i].events & EPOLLHUP) != 0) {
        drop(fd);  // with any request that it left
      } else {
        read_request(fd);
      }
    }
    engine_.search_all(waiting_, [this](size_t request, protocol::SearchReply result) {
      reply(waiting_clients_[request], std::move(result));
    });
    waiting_.clear();
    waiting_clients_.clear();
    if (connecting) accept_clients();
    if (!steps_.empty()) serve_step();
  }
}

}  // namespace akin::engine
