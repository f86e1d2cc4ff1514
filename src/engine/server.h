// The engine's event loop. It runs the products itself, so whatever arrives during one is waiting
// when it ends, and forms the next batch: no timer, and no delay for a lone query.
#pragma once

#include <map>

#include "src/engine/engine.h"
#include "src/engine/lifeline.h"

namespace akin::engine {

class Server {
 public:
  Server(int listener, Engine& engine, Lifeline& lifeline);

  [[noreturn]] void run();

 private:
  struct Client {
    protocol::Descriptor socket;
    Session session;
  };

  void watch(int fd);
  void accept_clients();
  void drop(int client);
  void read_request(int client);
  void reply(int client, const auto& message);

  int listener_;
  Engine& engine_;
  Lifeline& lifeline_;
  protocol::Descriptor events_;
  std::map<int, Client> clients_;
  std::vector<protocol::SearchRequest> waiting_;
  std::vector<int> waiting_clients_;
};

}  // namespace akin::engine
