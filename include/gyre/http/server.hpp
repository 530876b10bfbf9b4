#pragma once

#include <gyre/context.hpp>
#include <gyre/http/request.hpp>
#include <gyre/net/server.hpp>
#include <gyre/net/socket_options.hpp>

namespace gyre {

namespace http {

/// How a server compresses responses, for clients that accept it.
struct GzipOptions {
  bool enabled = false;
  /// From 1, the fastest, to 9, the smallest.
  int level = 6;
  /// A body that is known to have fewer bytes goes as it is.
  std::size_t min_size = 1024;
};

/// The settings of a server. The status in brackets is what a client gets past the limit.
struct ServerOptions {
  /// With 0, the system picks a free one.
  int port = 0;
  /// An address or a name. `0.0.0.0` is every IPv4 interface, and `::` is every interface.
  std::string host = "127.0.0.1";
  /// The path of a Unix socket, in place of host and port.
  std::string path = {};
  /// Turns TLS on.
  std::optional<net::ServerTls> tls = std::nullopt;
  net::ListenOptions listen = {};
  net::SocketOptions socket = {};
  /// How many connections it has at once. More wait with the kernel.
  std::size_t max_connections = SIZE_MAX;

  /// In bytes (414).
  std::size_t max_request_line = 16UZ * 1024;
  /// The request line and headers, in bytes (431). It also bounds a chunk's extensions, and the trailers.
  std::size_t max_head = 64UZ * 1024;
  /// The number of headers (431).
  std::size_t max_headers = 256;
  /// The bytes of a body that `Request::body` reads (413).
  std::size_t max_body = 10UZ * 1024 * 1024;
  /// The bytes of all the bodies that `Request::body` holds for live requests (503), and of the WebSocket
  /// messages that have come in part (1013).
  std::size_t max_buffered = 1024UZ * 1024 * 1024;
  /// The number of parameters that `Request::query` or `Request::form` decodes (400).
  std::size_t max_parameters = 1024;

  /// How long a head may take from its first byte (408), and a new connection to send that byte.
  Duration head_timeout = std::chrono::seconds(30);
  /// How long a connection is kept between requests.
  Duration idle_timeout = std::chrono::seconds(75);
  /// How long a body (408) or a response may make no progress.
  Duration stall_timeout = std::chrono::seconds(60);

  /// For a response that is streamed.
  net::QueueLimits queue = {};
  GzipOptions gzip = {};
};

/// A handle to a server. Closing it closes idle connections, and waits for the requests in flight.
using Server = net::Server;

}  // namespace http

namespace detail {

Future<http::Server> start_http_server(const Context& context, http::ServerOptions options,
                                       Callback<void(const http::Request&)> handler);

/// Keeps a coroutine handler and its request alive while it waits.
template <class F>
Future<> handle_to_end(std::shared_ptr<F> handler, http::Request request) {
  const auto result =
      co_await call_for_future<ValueOf<F, const http::Request&>>(*handler, std::as_const(request)).result();
  if (!result) request.fail(result.error());
}

}  // namespace detail

namespace http {

/// Starts an HTTP/1.1 server that belongs to `context`, and gives it once it listens. Any thread.
///
/// `handler(request)` runs on the context, and may be a coroutine. It may answer later, from any thread. If
/// it fails, `Request::fail` has the failure.
template <class F>
Future<Server> serve(const Context& context, ServerOptions options, F handler) {
  static_assert(std::is_invocable_v<F&, const Request&>, "the handler takes a gyre::http::Request");
  detail::check_handler_value<F, Request>();
  if constexpr (detail::ReturnsFuture<F, const Request&>) {
    return detail::start_http_server(context, std::move(options),
                                     [shared = std::make_shared<F>(std::move(handler))](
                                         const Request& request) { detail::handle_to_end(shared, request); });
  } else {
    return detail::start_http_server(context, std::move(options),
                                     [handler = std::move(handler)](const Request& request) mutable {
                                       detail::call_and_raise([&] { return handler(request); });
                                     });
  }
}

}  // namespace http
}  // namespace gyre
