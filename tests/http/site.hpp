#pragma once

#include <gyre/http.hpp>
#include <tests/support/client.hpp>
#include <tests/support/support.hpp>
#include <tests/support/traffic.hpp>

#include <deque>

namespace support {

/// Requests. Each line of `headers` has its CRLF.
std::string get(std::string_view target, std::string_view headers = {});
std::string post(std::string_view target, std::string_view body, std::string_view headers = {});
std::string post_head(std::string_view target, std::size_t length, std::string_view headers = {});
std::string chunked_head(std::string_view target);

/// A runtime on a manual clock, with a verticle that serves:
///
///     /echo       the request's body
///     /hold       nothing: the request goes to `held`
///     /bytes/N    `pattern(N)`
///     /status/N   that status, and the body "text"
///     any other   its own target
///
/// Declare clients after it, so that it need not wait for them when it closes.
class Site {
 public:
  explicit Site(ContextKind kind, gyre::http::ServerOptions options = {},
                gyre::RuntimeOptions runtime_options = patient_runtime());

  [[nodiscard]] Client connect() const { return Client(server.port()); }

  /// Waits for the next request to `/hold`.
  gyre::http::Request held();

  /// Starts another server on the same context, and connects to it.
  template <class F>
  Client connect_to(F handler) const {
    return Client(gyre::http::serve(context, {}, std::move(handler)).get().port());
  }

  /// Waits until the runtime has nothing left to do.
  void settle() const { clock.advance(std::chrono::seconds(0)); }

 private:
  void handle(const gyre::http::Request& request);

  // The runtime comes last, so that these outlive its handlers.
  std::mutex mutex_;
  std::deque<gyre::http::Request> held_;

 public:
  std::atomic<int> handled = 0;
  Journal failures;  ///< What reached the exception handler.
  gyre::ManualClock clock;
  gyre::Runtime runtime;
  gyre::Context context;
  gyre::http::Server server;
};

/// Asks for `/hold`, and gives the response that is owed.
gyre::http::Response held_response(Site& site, Client& client, std::string_view headers = {});

/// Empty for the last.
std::string next_chunk(Client& client);

/// Whether the next response has `status`, says that it is the last, and is.
bool ends_with_status(Client& client, int status);

}  // namespace support
