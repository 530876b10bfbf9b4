#pragma once

#include <gyre/future.hpp>
#include <gyre/net/socket_address.hpp>

namespace gyre {

namespace detail {
class ServerCore;
}

namespace net {

/// How a server gets its listening socket.
struct ListenOptions {
  /// Whether to share the port with other deployments that also say so. The instances of one always share.
  bool shared = false;
  /// Whether other processes that also say so may listen on the port (`SO_REUSEPORT`).
  bool reuse_port = false;
  /// A socket that listens already, such as an inherited one, in place of host, port and path. The server
  /// takes a duplicate, so this one stays the caller's to close.
  std::optional<int> descriptor = std::nullopt;
  /// How many connections may wait to be accepted. The system cuts it to its own most.
  int backlog = 65'535;
};

/// A handle to a TCP or HTTP server, which runs until it is closed or its context ends. Any thread.
class Server {
 public:
  /// A handle to no server.
  Server() noexcept = default;

  /// Where it listens, or listened.
  [[nodiscard]] SocketAddress address() const noexcept;

  /// The port of that address.
  [[nodiscard]] int port() const noexcept { return address().port(); }

  /// The listening descriptor, to hand to a successor. It stays Gyre's, and is good until the server closes.
  [[nodiscard]] int native_descriptor() const noexcept;

  /// Reads its TLS files again, for the connections to come. If that fails, it goes on with what it had.
  Future<> reload_tls() const;

  /// Stops accepting, and waits for its connections to finish their work in flight, for at most the runtime's
  /// grace. Cancelling cuts them off. A handler of this server is such work: it may call this, but awaiting
  /// it there takes the whole grace.
  Future<> close() const;

 private:
  friend struct detail::Access;
  explicit Server(std::shared_ptr<detail::ServerCore> state) noexcept : state_(std::move(state)) {}
  std::shared_ptr<detail::ServerCore> state_;
};

}  // namespace net
}  // namespace gyre
