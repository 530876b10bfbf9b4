#pragma once

#include "bench/server/server_process.hpp"
#include "bench/server/traffic.hpp"
#include "bench/support/harness.hpp"
#include "bench/support/latency.hpp"

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// A load generator that costs less than any server: one `send` and, under load, one `recv` for each
/// exchange. It visits its connections in turn and spins on each, so it needs no poller and the server never
/// has to wake it. Its calls throw if the server stalls, closes or answers wrongly.
class Load {
 public:
  /// Opens the connections, and makes one exchange on each.
  Load(const ServerProcess& server, Traffic traffic);

  /// Sends so many requests as fast as they are answered, and returns how many were.
  Count run(Count requests);

  /// The same, one at a time on each connection, when `schedule` says.
  Count run(Count requests, Schedule& schedule);

 private:
  struct Connection {
    std::unique_ptr<Channel> channel;
    std::string_view unsent = {};
    std::size_t unanswered = 0;
  };

  void learn_reply(Connection& connection);
  void send(Connection& connection, std::size_t requests);
  bool try_receive(Connection& connection);
  Count receive(Connection& connection);
  std::size_t transfer(Connection& connection, std::span<char> buffer);
  void check(std::string_view reply);

  Traffic traffic_;
  bool shares_a_core_;
  std::string requests_;
  /// The last reply that the traffic has called right.
  std::string model_;
  /// Only one connection is read at a time.
  std::string replies_;
  std::size_t received_ = 0;
  /// When the server last fell silent, if it still is.
  Clock::time_point silent_since_{};
  std::vector<Connection> connections_;
};

}  // namespace bench
