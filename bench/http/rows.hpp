#pragma once

#include "bench/http/server_process.hpp"

#include <string_view>

namespace bench {

/// Registers a server for the HTTP rows: define one at namespace scope.
struct HttpContender {
  /// Waiting in another way matters only when the server is idle between requests.
  enum class Rows { all, round_trip };

  HttpContender(std::string_view name, const Server& server, Rows rows = Rows::all);
};

}  // namespace bench
