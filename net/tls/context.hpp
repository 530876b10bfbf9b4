#pragma once

// The seam between sockets and TLS. Meson picks OpenSSL, or `absent.cpp`.

#include <gyre/context.hpp>
#include <net/transport.hpp>

namespace gyre::detail {

/// Settings with their files read. Any thread.
class TlsContext {
 public:
  virtual ~TlsContext() = default;

  /// Gives `transport` back with its session, within the settings' deadline. A client verifies `host`.
  /// Cancelling closes the socket. On `context`, and the caller keeps this object alive.
  virtual Future<Transport> handshake(Context context, Transport transport, std::string host) = 0;
};

/// These read files off the loops. A failure names the file. Any thread.
Future<std::shared_ptr<TlsContext>> load_tls(const Context& context, const net::ServerTls& settings);
Future<std::shared_ptr<TlsContext>> load_tls(const Context& context, const net::ClientTls& settings);

}  // namespace gyre::detail
