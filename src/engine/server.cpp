#include "src/engine/server.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <system_error>

namespace akin::engine {
namespace {

constexpr int kMaxEvents = 256;

void validate(const protocol::SearchRequest& request, protocol::Bytes attachment) {
  if (request.query.size() > kMaxDims || request.selection.count == 0 ||
      request.options.metric > Metric::kCosine || request.device.api > protocol::Api::kVulkan ||
      (!attachment.empty() && request.segments.empty())) {
    throw protocol::ChannelError("a request is out of range");
  }
}

}  // namespace

Server::Server(int listener, Engine& engine, Lifeline& lifeline)
    : listener_(listener),
      engine_(engine),
      lifeline_(lifeline),
      events_(epoll_create1(EPOLL_CLOEXEC)) {
  watch(listener_);
  watch(lifeline_.limits_changed());
}

void Server::watch(int fd) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
  if (epoll_ctl(events_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
    throw std::system_error(errno, std::generic_category(), "could not watch a socket");
  }
}

void Server::accept_clients() {
  while (protocol::Descriptor client{
      accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    const int fd = client.get();
    watch(fd);
    clients_.emplace(fd, std::move(client));
  }
}

void Server::reply(int client, const auto& message) {
  lifeline_.set_busy(true);
  try {
    protocol::send(client, message);
  } catch (const protocol::ChannelError&) {
    clients_.erase(client);  // its query was cancelled
  }
}

void Server::read_request(int client) {
  try {
    const auto message = protocol::receive_message(client);
    if (!message) return;
    if (message->type == protocol::kStatusRequest) return reply(client, engine_.status());

    auto request = protocol::decode<protocol::SearchRequest>(*message);
    validate(request, message->attachment);
    if (!message->attachment.empty()) {
      // Served at once, so that only one attachment is ever held outside the memory limit.
      return reply(client, engine_.search(request, message->attachment));
    }
    waiting_.push_back(std::move(request));
    waiting_clients_.push_back(client);
  } catch (const protocol::ChannelError&) {
    clients_.erase(client);
  }
}

void Server::run() {
  std::array<epoll_event, kMaxEvents> events = {};
  for (;;) {
    lifeline_.set_busy(false);
    const int ready = epoll_wait(events_.get(), events.data(), kMaxEvents, -1);
    lifeline_.set_busy(true);
    for (int i = 0; i < ready; ++i) {
      const int fd = events[i].data.fd;
      if (fd == listener_) {
        accept_clients();
      } else if (fd == lifeline_.limits_changed()) {
        engine_.set_limits(lifeline_.take_limits());
      } else if ((events[i].events & EPOLLHUP) != 0) {
        clients_.erase(fd);  // with any request that it left
      } else {
        read_request(fd);
      }
    }
    engine_.search_all(waiting_, [this](size_t request, const protocol::SearchReply& result) {
      reply(waiting_clients_[request], result);
    });
    waiting_.clear();
    waiting_clients_.clear();
  }
}

}  // namespace akin::engine
