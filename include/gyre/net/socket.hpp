#pragma once

#include <gyre/net/socket_address.hpp>
#include <gyre/net/stream.hpp>
#include <gyre/net/tls.hpp>

namespace gyre::net {

/// A handle to a connection: TCP or Unix, plain or TLS. `end` closes only the writing side.
///
/// It closes once both sides have ended. Dropping the last handle closes it too, after its writes, unless it
/// has a data handler. A reset or a failed write is `Errc::closed`.
class Socket : public Reader, public Writer {
 public:
  /// Gives up the rest of the input, sends what is queued, and closes. Any thread.
  using Reader::close;

  /// Ready once both sides have ended, or fails with what broke the connection. A reset is noticed by the
  /// next read or write. Any thread.
  [[nodiscard]] Future<> closed() const;

  /// Ready when its server begins to close, or for a client's socket its context. A socket for which this is
  /// awaited is then left as it is, for the runtime's grace. Any other closes once its handler has dealt with
  /// what it has read, or has finished a pipe. Any thread.
  [[nodiscard]] Future<> shutdown_requested() const;

  /// The peer's address. Any thread.
  [[nodiscard]] const SocketAddress& remote_address() const;

  /// This end's address. Throws once it has closed. On its context.
  [[nodiscard]] SocketAddress local_address() const;

  /// What the TLS handshake settled; none for a plain socket, or one that has closed. On its context.
  [[nodiscard]] std::optional<TlsInfo> tls() const;

  /// The descriptor, for options that Gyre lacks; -1 once it has closed. It stays Gyre's. On its context.
  [[nodiscard]] int native_descriptor() const;

 private:
  friend struct detail::Access;
  explicit Socket(detail::Stream& stream) noexcept : Reader(stream), Writer(stream) {}
};

}  // namespace gyre::net
