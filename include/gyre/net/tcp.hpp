#pragma once

// Servers and clients for TCP and Unix sockets.

#include <gyre/net/server.hpp>
#include <gyre/net/socket.hpp>
#include <gyre/net/socket_options.hpp>

namespace gyre {
namespace net {

/// The settings of a server.
struct ServerOptions {
  /// With 0, the system picks a free one.
  int port = 0;
  /// An address or a name. `0.0.0.0` is every IPv4 interface, and `::` is every interface.
  std::string host = "127.0.0.1";
  /// The path of a Unix socket, in place of host and port.
  std::string path = {};
  /// Turns TLS on.
  std::optional<ServerTls> tls = std::nullopt;
  ListenOptions listen = {};
  SocketOptions socket = {};
  /// How many connections it has at once. More wait with the kernel.
  std::size_t max_connections = SIZE_MAX;

  /// How long a connection may move no byte either way before it fails with `Errc::timeout`.
  std::optional<Duration> idle_timeout = std::nullopt;
  /// Whether a socket that a handler reads can still write after the peer has ended its side.
  bool half_open = false;
  QueueLimits queue = {};
};

/// The settings of a connection to a server.
struct ConnectOptions {
  int port = 0;
  /// An address or a name. Each address of a name is tried.
  std::string host = "127.0.0.1";
  /// The path of a Unix socket, in place of the port. The host is then only the name that TLS verifies.
  std::string path = {};
  /// Turns TLS on. `.tls = ClientTls{}` verifies the server against the system's authorities.
  std::optional<ClientTls> tls = std::nullopt;
  SocketOptions socket = {};
  /// The limit for resolving, connecting and the TLS handshake together.
  Duration timeout = std::chrono::seconds(30);

  /// As in `ServerOptions`.
  std::optional<Duration> idle_timeout = std::nullopt;
  bool half_open = false;
  QueueLimits queue = {};
};

/// Connects, and gives a socket that belongs to `context`. Any thread.
[[nodiscard]] Future<Socket> connect(const Context& context, ConnectOptions options);

}  // namespace net

namespace detail {

Future<net::Server> start_tcp_server(const Context& context, net::ServerOptions options,
                                     Callback<Future<>(const net::Socket&)> handler);

}  // namespace detail

namespace net {

/// Starts a server that belongs to `context`, and gives it once it listens. Any thread.
///
/// `handler(socket)` runs on the context for each connection, and may be a coroutine. If it fails, the socket
/// is aborted, and the failure goes to the context's exception handler unless it was the socket's own.
template <class F>
Future<Server> serve(const Context& context, ServerOptions options, F handler) {
  static_assert(std::is_invocable_v<F&, const Socket&>, "the handler takes a gyre::net::Socket");
  return detail::start_tcp_server(
      context, std::move(options), [handler = std::move(handler)](const Socket& socket) mutable -> Future<> {
        return detail::call_for_future<detail::ValueOf<F, const Socket&>>(handler, socket);
      });
}

}  // namespace net
}  // namespace gyre
