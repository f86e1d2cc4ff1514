// The engine's event loop. It runs the products itself, so whatever arrives during one is waiting
// when it ends, and forms the next batch: no timer, and no delay for a lone query.
//
// Steps of long jobs queue apart. Each turn serves all the lone vector searches, and then one step.
// A step with a long query takes several turns, and goes to the back of the queue after each.
#pragma once

#include <map>

#include "src/engine/engine.h"
#include "src/engine/heartbeat.h"

namespace akin::engine {

class Server {
 public:
  Server(int listener, Engine& engine, Heartbeat& heartbeat);

  [[noreturn]] void run();

 private:
  struct Client {
    protocol::Descriptor socket;
    Session session;
    std::optional<protocol::Message> step;  ///< while it is in the queue
    uint64_t long_search_bytes = 0;         ///< that this step will hold, if it is a long search
    uint64_t last_turn = 0;                 ///< in which it connected or sent a request

    bool is_queued() const { return step || session.search; }
  };

  void watch(int fd);
  void accept_clients();
  bool drop_longest_idle();
  void drop(int client);
  void read_request(int client);
  void serve_step();
  void serve_slice(int client);
  void answer(int client, protocol::Message message);
  void reply(int client, auto&& message);

  int listener_;
  Engine& engine_;
  Heartbeat& heartbeat_;
  protocol::Descriptor events_;
  std::map<int, Client> clients_;
  std::vector<protocol::SearchRequest> waiting_;
  std::vector<int> waiting_clients_;
  std::deque<int> steps_;
  uint64_t turn_ = 0;
  std::optional<kernels::Stopwatch> since_lone_search_;
};

}  // namespace akin::engine
