// A backend's connection to the engine. The first request starts the worker.
#pragma once

#include "src/protocol/messages.h"

namespace akin::pg {

/// Names a request that was sent ahead of asking for its reply. Zero is none.
using Ticket = uint64_t;

struct Patience {
  bool for_restart = false;  ///< wait for an engine that is not up, and longer for its reply
  uint64_t work_bytes = 0;   ///< how much the request reads, which extends the wait for its reply
  Ticket posted = 0;         ///< spares sending the request again, if it is still in flight
};

/// The type-erased form of ask_engine.
struct Exchange {
  const void* request;
  protocol::Attachment attachment;
  void* reply;
  void (*send)(int socket, const Exchange& exchange, protocol::Descriptor& buffer);
  void (*decode)(const protocol::Message& message, void* reply);
};

const char* run_exchange(const Exchange& exchange, Patience patience);
Ticket post_exchange(const Exchange& exchange);

template <class Request>
void send_request(int socket, const Exchange& exchange, protocol::Descriptor& buffer) {
  protocol::send(socket, *static_cast<const Request*>(exchange.request), exchange.attachment,
                 &buffer);
}

/// Sends a request ahead if the engine is at hand and no other is in flight, so that it works while
/// the backend does.
template <class Request>
Ticket post_to_engine(const Request& request, protocol::Attachment attachment) {
  return post_exchange({&request, attachment, nullptr, send_request<Request>, nullptr});
}

/// For a request whose reply will not be asked for.
void withdraw(Ticket ticket);

/// Returns null, or why there is no reply; that text lasts until the next call. The wait can be
/// cancelled.
template <class Request, class Reply>
const char* ask_engine(const Request& request, protocol::Attachment attachment, Patience patience,
                       Reply& reply) {
  const auto decode = [](const protocol::Message& message, void* to) {
    *static_cast<Reply*>(to) = protocol::decode<Reply>(message);
  };
  return run_exchange({&request, attachment, &reply, send_request<Request>, decode}, patience);
}

/// Sleeps between requests. A cancel drops the connection.
void sleep_between_requests(long ms);

/// Drops the connection, and with it what the engine keeps for this backend.
void disconnect_engine();

}  // namespace akin::pg
