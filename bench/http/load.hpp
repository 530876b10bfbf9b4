#pragma once

#include "bench/http/messages.hpp"
#include "bench/http/server_process.hpp"
#include "bench/http/system.hpp"
#include "bench/support/harness.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace bench {

/// A load generator that costs less than any server: one `send` and, under load, one `recv` for each
/// exchange. It visits its connections in turn and spins on each, so it needs no poller and the server never
/// has to wake it.
class Load {
 public:
  /// Opens the connections.
  Load(const ServerProcess& server, const Traffic& traffic);

  /// Sends so many requests, and returns how many got the right response. Throws if the server stalls or
  /// closes.
  Count run(Count requests);

 private:
  struct Connection {
    Descriptor socket;
    std::size_t unanswered = 0;
  };

  void send(Connection& connection, std::size_t requests);
  Count receive(Connection& connection);

  Traffic traffic_;
  std::string requests_;
  std::string responses_;
  std::vector<Connection> connections_;
};

}  // namespace bench
