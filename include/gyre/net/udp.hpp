#pragma once

#include <gyre/net/socket_address.hpp>
#include <gyre/net/stream.hpp>

#include <cstring>

namespace gyre {
namespace net {

/// How a socket sends to multicast groups.
struct MulticastOptions {
  /// The name of the network interface, such as `eth0`. By default the system chooses.
  std::string interface = {};
  /// How many routers a datagram may pass, plus one. With 0 it stays on this machine.
  int hops = 1;
  /// Whether members on this machine get it too.
  bool loopback = true;
};

/// The settings of a UDP socket.
struct UdpOptions {
  /// With 0, the system picks a free one.
  int port = 0;
  /// The address or name to bind. To reach other machines or join groups, use `0.0.0.0`, `::` or the group's.
  std::string host = "127.0.0.1";
  /// Whether other sockets that also say so may bind the port, as the members of a group on one machine need.
  bool reuse_port = false;
  /// Whether it may send to a broadcast address.
  bool broadcast = false;
  MulticastOptions multicast = {};
  /// The sizes of the kernel's buffers, in bytes; 0 for its default. It drops what a full one cannot take.
  int send_buffer = 0;
  int receive_buffer = 0;
  /// For datagrams that the kernel has no room for yet.
  QueueLimits queue = {};
};

/// A datagram that has arrived. A plain value, for any thread.
struct Datagram {
  Bytes bytes;
  SocketAddress from;
};

}  // namespace net

namespace detail {

/// Within the library, a datagram is its peer's address and then its payload.
inline net::SocketAddress peer_of_datagram(std::string_view datagram) noexcept {
  net::SocketAddress peer;
  std::memcpy(&peer, datagram.data(), sizeof peer);
  return peer;
}
inline std::string_view payload_of_datagram(std::string_view datagram) noexcept {
  return datagram.substr(sizeof(net::SocketAddress));
}

}  // namespace detail

namespace net {

/// A handle to a UDP socket. It starts paused, and what arrives meanwhile waits with the kernel. Dropping the
/// last handle closes it, after its sends, unless it has a handler.
///
/// It belongs to a context. A call from elsewhere throws `Errc::wrong_thread`, unless it says otherwise.
class UdpSocket {
 public:
  /// The next datagram. One call may wait at a time. Cancelling it consumes nothing.
  [[nodiscard]] Future<Datagram> receive() const;

  /// Calls `handler(bytes, from)` with each datagram from now on. If it returns a future, the next waits for
  /// that; the view lives until then. If it fails, that goes to the context's exception handler, and the
  /// socket goes on.
  template <class F>
  void on_datagram(F handler) const {
    static_assert(std::is_invocable_v<F&, std::string_view, const SocketAddress&>,
                  "the handler takes a std::string_view and a gyre::net::SocketAddress");
    state_.on_data([handler = std::move(handler), from = SocketAddress()](std::string_view datagram) mutable {
      from = detail::peer_of_datagram(datagram);
      return handler(detail::payload_of_datagram(datagram), std::as_const(from));
    });
  }

  /// Holds datagrams back from the handler, and from `receive`, until `resume`.
  void pause() const { state_.pause(); }
  void resume() const { state_.resume(); }

  /// Sends one datagram, or queues it while the kernel has no room. The future is as for `Writer::write`, but
  /// no failure closes the socket. One that shows only later goes to the context's exception handler. Any
  /// thread.
  Future<> send(std::string_view bytes, const SocketAddress& to) const;

  /// Starts or stops receiving what is sent to a multicast `group`, such as `239.1.2.3`, on the interface
  /// with that name, or else the one that the system chooses. Throws if that fails.
  void join(std::string_view group, const std::string& interface = {}) const;
  void leave(std::string_view group, const std::string& interface = {}) const;

  /// Where it is bound. Any thread.
  [[nodiscard]] const SocketAddress& address() const;
  [[nodiscard]] int port() const { return address().port(); }

  /// The descriptor, for options that Gyre lacks; -1 once it has closed. It stays Gyre's.
  [[nodiscard]] int native_descriptor() const;

  /// Sends what is queued, and closes. The port is free when the future is ready. Any thread.
  Future<> close() const { return state_.close(); }

 private:
  friend struct detail::Access;
  explicit UdpSocket(Reader state) noexcept : state_(std::move(state)) {}
  Reader state_;
};

/// Binds a socket that belongs to `context`. Any thread.
[[nodiscard]] Future<UdpSocket> open_udp(const Context& context, UdpOptions options = {});

}  // namespace net
}  // namespace gyre
