#pragma once

#include <gyre/clock.hpp>

#include <string>
#include <vector>

namespace gyre::net {

/// The TLS settings of a server.
struct ServerTls {
  /// The paths of PEM files: the certificate with its chain, and its private key.
  std::string certificate = {};
  std::string key = {};
};

/// The TLS settings of a client.
struct ClientTls {
  /// The path of a PEM file with the authorities to trust, in place of the system's.
  std::string trust = {};
};

/// What a TLS handshake settled.
struct TlsInfo {
  /// The protocol that ALPN chose; empty if none.
  std::string protocol;
};

}  // namespace gyre::net
