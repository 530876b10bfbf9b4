#pragma once

#include "bench/server/server_process.hpp"

#include <initializer_list>
#include <string_view>

namespace bench {

/// The families of rows of the network layer. Every server sends back what it gets.
enum class NetRows {
  echo,     ///< TCP at full load, at several sizes, on one connection and on a thousand.
  bulk,     ///< A gibibyte in flight, which takes seconds.
  waiting,  ///< TCP at fixed rates.
  accept,   ///< A connection for each exchange.
  memory,
  tls,
  udp,
};

/// Registers a server for some families of rows: define one at namespace scope.
struct NetContender {
  NetContender(std::string_view name, const Server& server, std::initializer_list<NetRows> families);
};

}  // namespace bench
