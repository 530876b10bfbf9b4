#pragma once

// Middleware for `Router::use`.

#include <gyre/http/router.hpp>

#include <chrono>
#include <string>
#include <vector>

namespace gyre::http {

/// What `cors` and `access_log` give.
using Middleware = Callback<Future<>(const Request&, const Next&)>;

/// What the pages of other origins may do.
struct CorsOptions {
  /// Each as a browser writes it, such as `https://example.com` or `http://localhost:3000`; or only `*`.
  std::vector<std::string> origins = {};
  std::vector<std::string> methods = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"};
  /// The headers that they may send, beyond those that browsers always allow.
  std::vector<std::string> headers = {"Authorization", "Content-Type"};
  /// The headers that they may read, likewise.
  std::vector<std::string> exposed_headers = {};
  /// Whether they may send cookies. It does not go with `*`.
  bool credentials = false;
  /// How long a browser may keep the answer to a preflight.
  std::chrono::seconds max_age = std::chrono::minutes(10);
};

/// Answers preflights, and adds the headers that let pages of the `origins` read a response. A preflight from
/// another origin gets 403; any other request passes without them. Throws if the options cannot work. Any
/// thread.
[[nodiscard]] Middleware cors(const CorsOptions& options);

/// A request that has ended.
struct AccessRecord {
  net::SocketAddress client;
  std::string method;
  /// As it was sent, with its query.
  std::string target;
  /// The status is zero if the client went before the response had ended.
  Sent sent = {};
  std::chrono::nanoseconds duration = {};
};

/// Calls `write` on the server's context when a response has ended. Without one it logs a line at `info`,
/// which leaves out the query, since that may hold secrets. Any thread.
[[nodiscard]] Middleware access_log(Callback<void(const AccessRecord&)> write = {});

}  // namespace gyre::http
