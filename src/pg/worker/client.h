// A backend's connection to the engine. The first request starts the worker.
#pragma once

#include "src/protocol/messages.h"

namespace akin::pg {

struct Patience {
  bool for_restart = false;  ///< wait a few seconds for an engine that is not up
  uint64_t work_bytes = 0;   ///< how much the request reads, which extends the wait for its reply
};

/// The type-erased form of ask_engine.
struct Exchange {
  const void* request;
  protocol::Bytes attachment;
  void* reply;
  void (*send)(int socket, const Exchange& exchange);
  void (*decode)(const protocol::Message& message, void* reply);
};

const char* run_exchange(const Exchange& exchange, Patience patience);

/// Returns null, or why there is no reply; that text lasts until the next call. The wait can be
/// cancelled.
template <class Request, class Reply>
const char* ask_engine(const Request& request, protocol::Bytes attachment, Patience patience,
                       Reply& reply) {
  const auto send = [](int socket, const Exchange& exchange) {
    protocol::send(socket, *static_cast<const Request*>(exchange.request), exchange.attachment);
  };
  const auto decode = [](const protocol::Message& message, void* to) {
    *static_cast<Reply*>(to) = protocol::decode<Reply>(message);
  };
  return run_exchange({&request, attachment, &reply, send, decode}, patience);
}

/// Drops the connection, after a reply that makes no sense.
void disconnect_engine();

}  // namespace akin::pg
