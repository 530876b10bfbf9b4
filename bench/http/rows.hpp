#pragma once

#include "bench/http/messages.hpp"
#include "bench/server/server_process.hpp"

#include <initializer_list>
#include <string_view>

namespace bench {

/// The families of HTTP rows.
enum class HttpRows {
  rates,        ///< Full load on 64 connections.
  waiting,      ///< The server is idle between requests, so how it waits matters.
  connections,  ///< From 10 to 10,000.
  memory,
  bodies,   ///< Responses of several sizes.
  uploads,  ///< Requests of several sizes, read to their end.
  files,    ///< From the folder that `folder_for` fills.
  loops,    ///< One loop and two.
};

/// Registers a server for some families of rows: define one at namespace scope.
struct HttpContender {
  HttpContender(std::string_view name, const Server& server, std::initializer_list<HttpRows> families);
};

}  // namespace bench
