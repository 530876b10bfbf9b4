#pragma once

// The settings of TLS. Files are in PEM form, and a key has no passphrase.

#include <gyre/clock.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace gyre::net {

/// The paths of a certificate, followed by its chain, and of its private key. They may be one file.
struct TlsIdentity {
  std::string certificate = {};
  std::string key = {};
};

enum class TlsVersion : std::uint8_t { v1_2, v1_3 };

/// The TLS settings of a server.
struct ServerTls {
  /// As in `TlsIdentity`.
  std::string certificate = {};
  std::string key = {};
  /// More of them. A client gets the first that is for the name that it asks for (SNI), or else the one
  /// above.
  std::vector<TlsIdentity> others = {};
  /// The path of the authorities that clients' certificates must come from. Without it, none is asked for.
  std::string client_authorities = {};
  /// Whether a client may still come with no certificate.
  bool allow_anonymous_clients = false;
  /// For ALPN, best first. A client that offers only others is refused.
  std::vector<std::string> protocols = {};
  TlsVersion min_version = TlsVersion::v1_2;
  Duration handshake_timeout = std::chrono::seconds(10);
};

/// The TLS settings of a client.
struct ClientTls {
  /// The path of the authorities to trust, in place of the system's.
  std::string trust = {};
  /// As in `TlsIdentity`, for a server that asks.
  std::string certificate = {};
  std::string key = {};
  /// The name to ask for and verify, in place of the host.
  std::string server_name = {};
  /// What it offers with ALPN.
  std::vector<std::string> protocols = {};
  TlsVersion min_version = TlsVersion::v1_2;
  Duration handshake_timeout = std::chrono::seconds(10);
  /// Accepts any certificate, and so anyone on the way who claims to be the server.
  bool insecure_skip_verification = false;
};

/// What a TLS handshake settled.
struct TlsInfo {
  TlsVersion version = TlsVersion::v1_2;
  /// The protocol that ALPN chose; empty if none.
  std::string protocol = {};
  /// The name that the client asked for; empty if none.
  std::string server_name = {};
  /// The subject of the peer's certificate, as in RFC 2253: `CN=billing,O=Example`. Empty if it sent none.
  std::string peer_subject = {};
  /// That certificate, in PEM form.
  std::string peer_certificate = {};
};

}  // namespace gyre::net
